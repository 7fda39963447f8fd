// Sse2 -O2 threads=2 -fno-vectorize -tessel-force -tessel-l1=1024
// The tile begins before the rows of the packed kernel do, so its panel needs one more slot.
#include "driver.h"

void KERNEL(panel_slots)(i32 n, i32 m, i32 p, i32 q, i32 r, i32 s, i32 a0_1, i32 a1_1, i32 a2_1, f64 alpha, u32 (*a0)[a0_1], u32 (*a1)[a1_1], u32 (*a2)[a2_1]) {
  i32 i = 0, j = 0, k = 0, l = 0, t = 0, u = 0, v = 0, w = 0;
  u32 a3 = {0};
  for (i = 0; i < n; i += 1) {
    for (j = 0; j < m; j += 1) {
      a3 = (u32)0;
      for (k = 0; k < i; k += 1) {
        a3 = (a3 + (a1[j][k] * a0[i][k]));
      }
      a2[i][j] = (a2[i][j] + a3);
    }
  }
}

#ifdef REFERENCE
__typeof__(panel_slots_reference) panel_slots;
static void panel_slots_invoke(int is_reference, const long *values, void **arrays) {
  (is_reference ? panel_slots_reference : panel_slots)(values[0], values[1], values[2], values[3], values[4], values[5], values[6], values[7], values[8], 1.3, arrays[0], arrays[1], arrays[2]);
}
static const struct call panel_slots_calls[] = {
  {1047042542, {25, 2, 3, 2, 2, 2, 24, 24, 2}, {{4, 0, 0, 0, 0, 600, 25, 24, 0, 0}, {4, 0, 0, 1, 0, 48, 2, 24, 0, 0}, {4, 0, 1, 2, 0, 50, 25, 2, 0, 0}, {4, 0, 1, 3, 0, 1, 0, 0, 0, 0}, {4, 0, 0, 4, 0, 0, 0, 0, 0, 0}}},
};
__attribute__((constructor)) static void panel_slots_add(void) {
  add_program((struct program){"panel_slots", panel_slots_invoke, 0, 5, 1, panel_slots_calls});
}
#endif
