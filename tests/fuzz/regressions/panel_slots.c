// Sse2 -O2 threads=2 -fno-vectorize -tessel-force -tessel-l1=1024
// The tile begins before the rows of the packed kernel do, so its panel needs one more slot.
typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
typedef float f32; typedef double f64;
#define MIN(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ < y_ ? x_ : y_; })
#define MAX(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ > y_ ? x_ : y_; })

__attribute__((noinline)) void panel_slots(i32 n, i32 m, i32 p, i32 q, i32 r, i32 s, i32 a0_1, i32 a1_1, i32 a2_1, f64 alpha, u32 (*a0)[a0_1], u32 (*a1)[a1_1], u32 (*a2)[a2_1]) {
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

void panel_slots_entry(const long *values, void **arrays, f64 alpha) {
  panel_slots(values[0], values[1], values[2], values[3], values[4], values[5], values[6], values[7], values[8], alpha, arrays[0], arrays[1], arrays[2]);
}

// @program panel_slots 0 5
// @call 1047042542 1 -1 1.3  9 25 2 3 2 2 2 24 24 2  4 0 0 0 0 600 25 24 0 0 0 100  4 0 0 1 0 48 2 24 0 0 0 100  4 0 1 2 0 50 25 2 0 0 0 100  4 0 1 3 0 1 0 0 0 0 0 100  4 0 0 4 0 0 0 0 0 0 0 100
