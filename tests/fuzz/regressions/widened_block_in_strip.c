// Native -O2 threads=2 -fno-vectorize -tessel-force -tessel-tile=5
// A kernel's block that its body widens must not take another statement out of its strip.
typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
typedef float f32; typedef double f64;
#define MIN(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ < y_ ? x_ : y_; })
#define MAX(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ > y_ ? x_ : y_; })

__attribute__((noinline)) void widened_block_in_strip(i32 n, i32 m, i32 p, i32 q, i32 r, i32 s, i32 a0_1, f64 alpha, f64 (*a0)[a0_1]) {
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

void widened_block_in_strip_entry(const long *values, void **arrays, f64 alpha) {
  widened_block_in_strip(values[0], values[1], values[2], values[3], values[4], values[5], values[6], alpha, arrays[0]);
}

// @program widened_block_in_strip 0 4
// @call 433301345 1 -1 1.3  7 8 2 1 2 3 2 8  8 1 1 0 0 64 8 8 0 1 0 100  8 1 1 1 0 1 0 0 0 0 0 100  8 1 1 2 0 1 0 0 0 0 0 100  8 1 0 3 0 0 0 0 0 0 0 100
