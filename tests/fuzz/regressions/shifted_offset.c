// Native -O3 threads=2 -fno-vectorize -fno-unroll-loops -tessel-force
// LLVM widens j - 2 to j + 4294967294 and narrows it again with two shifts.
typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
typedef float f32; typedef double f64;
#define MIN(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ < y_ ? x_ : y_; })
#define MAX(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ > y_ ? x_ : y_; })

__attribute__((noinline)) void shifted_offset(i32 n, i32 m, i32 p, i32 q, i32 r, i32 s, f64 alpha, f32 *a0, f32 *a1) {
  i32 i = 0, j = 0, k = 0, l = 0, t = 0, u = 0, v = 0, w = 0;
  for (i = 0; i < n; i += 1) {
    for (j = 2; j < m + 1; j += 1) {
      a1[i * (m + 1) + j] = ((a1[i * (m + 1) + (j - 2)] * 0.625f) + a0[i * (m + 1) + j]);
    }
  }
}

void shifted_offset_entry(const long *values, void **arrays, f64 alpha) {
  shifted_offset(values[0], values[1], values[2], values[3], values[4], values[5], alpha, arrays[0], arrays[1]);
}

// @program shifted_offset 0 3
// @call 487481642 1 -1 1.3  6 4 4 3 4 4 2  4 1 0 0 0 21 4 5 0 0 0 100  4 1 1 0 1 20 4 5 0 0 0 100  4 1 0 2 0 0 0 0 0 0 0 100
// @call 100669263 1 -1 1.3  6 6 0 10 13 17 12  4 1 0 0 0 0 0 1 0 0 0 100  4 1 1 1 0 0 0 1 0 0 0 100  4 1 0 2 0 0 0 0 0 0 0 100
// @call 1023425644 1 -1 1.3  6 9 17 13 17 17 7  4 1 0 0 0 162 9 18 0 0 0 100  4 1 1 1 0 162 9 18 0 0 0 100  4 1 0 2 0 0 0 0 0 0 0 100
// @call 859778735 1 -1 1.3  6 0 23 8 17 24 9  4 1 0 0 0 1 0 24 0 0 0 100  4 1 1 1 0 0 0 24 0 0 0 100  4 1 0 0 1 0 0 0 0 0 0 100
// @call 84460546 1 -1 1.3  6 33 10 16 15 16 17  4 1 0 0 0 363 33 11 0 0 0 100  4 1 1 1 0 363 33 11 0 0 0 100  4 1 0 2 0 0 0 0 0 0 0 100
// @call 82764623 1 -1 1.3  6 31 12 10 23 25 9  4 1 0 0 0 403 31 13 0 0 0 100  4 1 1 1 0 403 31 13 0 0 0 100  4 1 0 2 0 0 0 0 0 0 0 100
// @call 911872830 1 -1 1.3  6 64 33 19 63 36 23  4 1 0 0 0 2176 64 34 0 0 0 100  4 1 1 1 1 2177 64 34 0 0 0 100  4 1 0 1 0 0 0 0 0 0 0 100
// @call 144683650 1 -1 1.3  6 13 16 48 35 71 24  4 1 0 0 0 221 13 17 0 0 0 100  4 1 1 1 0 221 13 17 0 0 0 100  4 1 0 2 0 0 0 0 0 0 0 100
// @call 284243993 1 -1 1.3  6 96 72 121 65 63 49  4 1 0 0 0 7008 96 73 0 0 0 100  4 1 1 1 0 7008 96 73 0 0 0 100  4 1 0 2 0 0 0 0 0 0 0 100
// @call 567577803 1 -1 1.3  6 129 97 73 96 120 385  4 1 0 0 0 25154 129 98 0 0 0 100  4 1 1 0 12512 12642 129 98 0 0 0 100  4 1 0 2 0 0 0 0 0 0 0 100
