// Native -O2 threads=4 -fno-vectorize -tessel-force -tessel-tile=2 -tessel-mpib=always -tessel-parallel
// The interpreter must pass over sizes at which the source reads a temporary that it has not written.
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

__attribute__((noinline)) void k3004_fresh(i32 n, i32 m, i32 p, i32 q, i32 r, i32 s, f64 alpha, i16 (*a0)[97]) {
  i32 i = 0, j = 0, k = 0, l = 0, t = 0, u = 0, v = 0, w = 0;
  i16 a1[385] = {0};
  for (i = 0; i < n; i += 1) {
    i16 a1[m + 1];
    for (i64 cell = 0; cell < m + 1; cell++) a1[cell] = 0;
    for (j = 1; j < m; j += 1) {
      a1[j] = (i16)((u32)(i16)((u32)a1[j - 1] * (u32)(i16)5) + (u32)a0[j][i % n]);
    }
    for (j = 0; j < 17; j += 1) {
      a0[j][i] = (i16)((u32)a1[j] - (u32)(i16)((u32)(i16)4 * (u32)a1[j]));
    }
  }
}

void k3004_fresh_entry(const long *values, void **arrays, f64 alpha) {
  k3004_fresh(values[0], values[1], values[2], values[3], values[4], values[5], alpha, arrays[0]);
}

// @program k3004_fresh 0 3
// @call 524701616 0 -1 1.3  12 0 3 12 4 3 3 0 0 0 0 0 0  2 0 1 0 0 0 0 97 0 0 0 100  2 0 1 1 0 0 0 0 0 0 0 100  2 0 0 2 0 0 0 0 0 0 0 100
// @call 595287412 0 -1 1.3  12 12 33 12 33 18 33 33 3116 33 33 0 0  2 0 1 0 0 3116 33 97 0 0 0 100  2 0 1 1 0 33 33 0 0 0 0 100  2 0 0 2 0 0 0 0 0 0 0 100
// @call 896601741 1 -1 1.3  12 12 23 12 31 36 49 23 2146 23 23 0 0  2 0 1 0 0 2146 23 97 0 0 0 100  2 0 1 1 0 23 23 0 0 0 0 100  2 0 0 2 0 0 0 0 0 0 0 100
// @call 150956753 1 -1 1.3  12 32 37 12 25 16 119 37 3524 37 37 0 0  2 0 1 0 0 3524 37 97 0 0 0 100  2 0 1 1 0 37 37 0 0 0 0 100  2 0 0 2 0 0 0 0 0 0 0 100
// @call 937666391 1 -1 1.3  12 16 48 12 36 16 127 48 4622 48 48 0 0  2 0 1 0 47 4622 48 97 0 0 0 100  2 0 1 1 0 48 48 0 0 0 0 100  2 0 0 0 0 0 0 0 0 0 0 100
// @call 909834497 0 -1 1.3  12 97 18 12 63 47 73 18 1746 18 18 0 0  2 0 1 0 0 1746 18 97 0 0 0 100  2 0 1 1 0 18 18 0 0 0 0 100  2 0 0 2 0 0 0 0 0 0 0 100
// @call 834983306 1 -1 1.3  12 17 385 12 19 128 37 385 37265 385 385 0 0  2 0 1 0 0 37265 385 97 0 0 0 100  2 0 1 1 0 385 385 0 0 0 0 100  2 0 0 2 0 0 0 0 0 0 0 100
