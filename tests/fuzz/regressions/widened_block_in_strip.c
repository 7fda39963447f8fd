// Native -O2 threads=2 -fno-vectorize -tessel-force -tessel-tile=5
// A kernel's block that its body widens must not take another statement out of its strip.
#include "driver.h"

void KERNEL(widened_block_in_strip)(i32 n, i32 m, i32 p, i32 q, i32 r, i32 s, i32 a0_1, f64 alpha, f64 (*a0)[a0_1]) {
  i32 i = 0, j = 0, k = 0, l = 0, t = 0, u = 0, v = 0, w = 0;
  f64 a1 = {0};
  f64 a2 = {0};
  for (i = 0; i < n; i += 1) {
    for (j = 0; j < i; j += 1) {
      a1 = 0.0;
      for (k = 0; k < j; k += 1) {
        a1 = (a1 + a0[i][k]);
      }
      a0[i][j] = (a0[i][j] - a1);
    }
    for (k = 2; k < 3; k += 1) {
      a2 = (a2 - a0[i][k]);
    }
    a0[i][i] = a2;
  }
}

#ifdef REFERENCE
__typeof__(widened_block_in_strip_reference) widened_block_in_strip;
static void widened_block_in_strip_invoke(int is_reference, const long *values, void **arrays) {
  (is_reference ? widened_block_in_strip_reference : widened_block_in_strip)(values[0], values[1], values[2], values[3], values[4], values[5], values[6], 1.3, arrays[0]);
}
static const struct call widened_block_in_strip_calls[] = {
  {433301345, {8, 2, 1, 2, 3, 2, 8}, {{8, 1, 1, 0, 0, 64, 8, 8, 0, 1}, {8, 1, 1, 1, 0, 1, 0, 0, 0, 0}, {8, 1, 1, 2, 0, 1, 0, 0, 0, 0}, {8, 1, 0, 3, 0, 0, 0, 0, 0, 0}}},
};
__attribute__((constructor)) static void widened_block_in_strip_add(void) {
  add_program((struct program){"widened_block_in_strip", widened_block_in_strip_invoke, 0, 4, 1, widened_block_in_strip_calls});
}
#endif
