// Native -O3 threads=3 -fno-vectorize -fno-unroll-loops -tessel-tile=2 -tessel-parallel -tessel-force
// The test for waking threads multiplied the extents of an empty domain, and overflowed.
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

__attribute__((noinline)) void k5267_slanted(i32 n, i32 m, i32 p, i32 q, i32 r, i32 s, f64 alpha, i64 *a0, i64 *a1, i64 *a2, i64 *a3) {
  i32 i = 0, j = 0, k = 0, l = 0, t = 0, u = 0, v = 0, w = 0;
  volatile int route = 1;
  JUMP(nest1);
  route = 2;
nest1:
  for (i = 0; i < n; i += 3) {
    for (j = m - 1; j >= MAX(0, 2 * i - 3); j--) {
      for (k = MAX(0, j - n); k < p; k += 1) {
        a2[j * n + i] = (i64)((u64)a2[j * n + i] + (u64)(i64)((u64)a0[i * p + k] * (u64)a1[k * m + j]));
      }
    }
  }
  JUMP(nest2);
  route = 2;
nest2:
  a3[0] = (i64)(i);
}

void k5267_slanted_entry(const long *values, void **arrays, f64 alpha) {
  k5267_slanted(values[0], values[1], values[2], values[3], values[4], values[5], alpha, arrays[0], arrays[1], arrays[2], arrays[3]);
}

// @program k5267_slanted 0 4
// @call 301399890 1 -1 1.3  14 3 0 5 4 3 5 0 0 0 0 0 0 1 1  8 0 0 0 0 0 0 5 0 0 0 100  8 0 0 1 0 0 0 0 0 0 0 100  8 0 1 2 0 0 0 3 0 0 0 100  8 0 1 3 0 1 1 0 0 0 0 100
// @call 411938944 0 -1 1.3  14 1 6 9 6 11 5 1 9 9 54 6 6 1 1  8 0 0 0 0 9 1 9 0 0 0 100  8 0 0 1 0 54 9 6 0 0 0 100  8 0 1 2 0 6 6 1 0 0 0 100  8 0 1 3 0 1 1 0 0 0 0 100
// @call 197162984 1 -1 1.3  14 12 17 16 18 8 25 10 160 16 272 17 202 1 1  8 0 0 0 0 160 10 16 0 0 0 100  8 0 0 1 0 272 16 17 0 0 0 100  8 0 1 2 0 202 17 12 0 0 0 100  8 0 1 3 0 1 1 0 0 0 0 100
// @call 509894543 0 -1 1.3  14 32 1 18 33 23 25 1 18 18 18 1 1 1 1  8 0 0 0 0 18 1 18 0 0 0 100  8 0 0 1 0 18 18 1 0 0 0 100  8 0 1 2 0 1 1 32 0 0 0 100  8 0 1 3 0 1 1 0 0 0 0 100
// @call 1049782965 0 -1 0.3  14 31 12 10 17 31 13 7 70 10 120 12 348 1 1  8 0 0 0 0 70 7 10 0 0 0 100  8 0 0 1 0 120 10 12 0 0 0 100  8 0 1 2 0 348 12 31 0 0 0 100  8 0 1 3 0 1 1 0 0 0 0 100
// @call 7752488 1 -1 1.3  14 17 35 12 19 17 33 16 414 12 414 29 492 1 1  8 0 0 0 0 414 16 12 0 0 0 100  8 0 0 0 0 414 12 35 0 0 0 100  8 0 1 2 0 492 29 17 0 0 0 100  8 0 1 3 0 1 1 0 0 0 0 100
// @call 94217147 1 -1 1.3  14 97 24 63 73 16 37 13 819 63 1512 24 2244 1 1  8 0 0 0 0 819 13 63 0 0 0 100  8 0 0 1 0 1512 63 24 0 0 0 100  8 0 1 2 0 2244 24 97 0 0 0 100  8 0 1 3 0 1 1 0 0 0 0 100
// @call 462195604 1 -1 1.3  14 16 31 63 24 127 64 16 1008 63 1953 31 496 1 1  8 0 0 0 0 1008 16 63 0 0 0 100  8 0 0 1 0 1953 63 31 0 0 0 100  8 0 1 2 0 496 31 16 0 0 0 100  8 0 1 3 0 1 1 0 0 0 0 100
// @call 737557035 0 -1 1.3  14 36 97 47 64 13 23 34 1598 47 4545 83 2986 1 1  8 0 0 0 0 1598 34 47 0 0 0 100  8 0 0 1 0 4545 47 97 0 0 0 100  8 0 1 2 0 2986 83 36 0 0 0 100  8 0 1 3 0 1 1 0 0 0 0 100
// @call 906952860 0 -1 0.3  14 35 128 33 16 384 97 34 1122 33 4164 68 2379 1 1  8 0 0 0 0 1122 34 33 0 0 0 100  8 0 0 1 0 4164 33 128 0 0 0 100  8 0 1 2 0 2379 68 35 0 0 0 100  8 0 1 3 0 1 1 0 0 0 0 100
