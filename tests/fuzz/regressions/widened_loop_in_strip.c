// Native -O2 threads=2 -fno-vectorize -tessel-force -tessel-tile=7
// A loop inside a strip that other statements widen must not take a statement out of the strip.
typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
typedef float f32; typedef double f64;
#define MIN(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ < y_ ? x_ : y_; })
#define MAX(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ > y_ ? x_ : y_; })

__attribute__((noinline)) void widened_loop_in_strip(i32 n, i32 m, i32 p, i32 q, i32 r, i32 s, i32 a0_1, i32 a1_1, i32 a2_1, f64 alpha, u32 (*a0)[a0_1], u16 (*a1)[a1_1], u32 (*a2)[a2_1]) {
  i32 i = 0, j = 0, k = 0, l = 0, t = 0, u = 0, v = 0, w = 0;
  u32 a3 = {0};
  for (k = 0; k < n; k += 1) {
    for (i = 2; i < 3; i += 1) {
      a3 = a0[i][k];
    }
    a2[k][k] = (u32)(a3 >> 1);
    for (i = 0; i < m; i += 1) {
      a1[i][k] = (u16)a2[k][k];
    }
    for (j = k + 1; j < n; j += 1) {
      for (i = 0; i < m; i += 1) {
        a0[i][j] = (a0[i][j] - (u32)a1[i][k]);
      }
    }
  }
}

void widened_loop_in_strip_entry(const long *values, void **arrays, f64 alpha) {
  widened_loop_in_strip(values[0], values[1], values[2], values[3], values[4], values[5], values[6], values[7], values[8], alpha, arrays[0], arrays[1], arrays[2]);
}

// @program widened_loop_in_strip 0 5
// @call 172546596 1 -1 1.3  9 9 2 0 3 2 2 9 9 9  4 0 1 0 0 27 3 9 0 0 0 100  2 0 1 1 0 18 2 9 0 0 0 100  4 0 1 2 0 81 9 9 0 0 0 100  4 0 1 3 0 1 0 0 0 0 0 100  4 0 0 4 0 0 0 0 0 0 0 100
