// AArch64 -O2 threads=4 -g -tessel-force -tessel-vector-bytes=32 -tessel-l2=8192
// The interpreter must find the same cells after two dimensions are merged.
typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
typedef float f32; typedef double f64;
#define MIN(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ < y_ ? x_ : y_; })
#define MAX(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ > y_ ? x_ : y_; })
#ifdef __aarch64__
#define JUMP(label) __asm__ goto("b %l0" :::: label)
#else
#define JUMP(label) __asm__ goto("jmp %l0" :::: label)
#endif

__attribute__((noinline)) void k260_pixels(i64 n, i64 m, i64 p, i64 q, i64 r, i64 s, f64 alpha, f32 (*a0)[119][3], f32 (*a1)[119][3]) {
  i64 i = 0, j = 0, k = 0, l = 0, t = 0, u = 0, v = 0, w = 0;
  f32 a2 = {0};
  for (i = 0; i < n; i += 1) {
    for (j = 0; j < m; j += 1) {
      for (k = 0; k < 3; k += 1) {
        a2 = 0.0f;
        for (l = 0; l < 3; l += 1) {
          a2 = (a2 + (a0[MIN(MAX(i + l, 1) - 1, n - 1)][j][k] * 0.36f));
        }
        a2 = MIN(a2, 12.0f);
        a1[i][j][k] = a2;
      }
    }
  }
}

void k260_pixels_entry(const long *values, void **arrays, f64 alpha) {
  k260_pixels(values[0], values[1], values[2], values[3], values[4], values[5], alpha, arrays[0], arrays[1]);
}

// @program k260_pixels 0 5
// @call 323045705 1 -1 1.3  16 4 3 3 16 17 2 4 1080 4 1080 1 1 0 0 0 0  4 1 0 0 0 1080 4 119 0 0 0 100  4 1 1 1 0 1080 4 119 0 0 0 100  4 1 1 2 0 1 1 0 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100  8 1 0 4 0 0 0 0 0 0 0 100
// @call 914397114 1 -1 1.3  16 4 6 8 10 9 3 4 1089 4 1089 1 1 0 0 0 0  4 1 0 0 0 1089 4 119 0 0 0 100  4 1 1 1 0 1089 4 119 0 0 0 100  4 1 1 2 0 1 1 0 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100  8 1 0 4 0 0 0 0 0 0 0 100
// @call 230709415 1 -1 1.3  16 19 8 9 5 19 7 19 6450 19 6450 1 1 0 0 0 0  4 1 0 0 0 6450 19 119 0 0 0 100  4 1 1 1 0 6450 19 119 0 0 0 100  4 1 1 2 0 1 1 0 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100  8 1 0 4 0 0 0 0 0 0 0 100
// @call 711497938 0 -1 1.3  16 25 12 4 31 35 73 25 8604 25 8604 1 1 0 0 0 0  4 1 0 0 0 8604 25 119 0 0 0 100  4 1 1 1 0 8604 25 119 0 0 0 100  4 1 1 2 0 1 1 0 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100  8 1 0 4 0 0 0 0 0 0 0 100
// @call 445795551 1 -1 1.3  16 4 36 17 8 2 1 4 1179 4 1179 1 1 0 0 0 0  4 1 0 0 0 1179 4 119 0 0 0 100  4 1 1 1 0 1179 4 119 0 0 0 100  4 1 1 2 0 1 1 0 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100  8 1 0 4 0 0 0 0 0 0 0 100
// @call 912163079 0 -1 1.3  16 19 17 65 17 36 19 19 6477 19 6477 1 1 0 0 0 0  4 1 0 0 0 6477 19 119 0 0 0 100  4 1 1 1 0 6477 19 119 0 0 0 100  4 1 1 2 0 1 1 0 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100  8 1 0 4 0 0 0 0 0 0 0 100
// @call 428806231 1 -1 1.3  16 64 4 36 5 33 48 64 22503 64 22503 1 1 0 0 0 0  4 1 0 0 0 22503 64 119 0 0 0 100  4 1 1 1 0 22503 64 119 0 0 0 100  4 1 1 2 0 1 1 0 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100  8 1 0 4 0 0 0 0 0 0 0 100
// @call 960647001 0 -1 1.3  16 64 47 119 35 65 16 64 22632 64 22632 1 1 0 0 0 0  4 1 0 0 0 22632 64 119 0 0 0 100  4 1 1 1 0 22632 64 119 0 0 0 100  4 1 1 2 0 1 1 0 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100  8 1 0 4 0 0 0 0 0 0 0 100
// @call 1062115793 0 -1 1.3  16 12 119 384 15 48 64 12 4284 12 4284 1 1 0 0 0 0  4 1 0 0 0 4284 12 119 0 0 0 100  4 1 1 1 0 4284 12 119 0 0 0 100  4 1 1 2 0 1 1 0 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100  8 1 0 4 0 0 0 0 0 0 0 100
