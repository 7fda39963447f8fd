// AArch64 -O2 threads=2 -tessel-force -tessel-tile=2 -tessel-vector-bytes=64 -tessel-l1=1024
// LLVM interleaved a sum in the new code, and so split its multiply-adds.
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

struct k2625_batch { i32 n; i32 m; i32 p; i32 q; i32 r; i32 s; i32 a0_1; i32 a0_2; i32 a2_1; f64 alpha; f32 *a0; f32 *a1; f32 *a2; };
__attribute__((noinline)) void k2625_batch(struct k2625_batch *x) {
  i32 i = 0, j = 0, k = 0, l = 0, t = 0, u = 0, v = 0, w = 0;
  for (i = 0; i < x->n; i += 1) {
    for (j = 0; j < x->m; j += 1) {
      for (k = 0; k < 2; k += 1) {
        for (l = 0; l < x->m; l += 1) {
          x->a2[k * x->a2_1 + j] = (x->a2[k * x->a2_1 + j] + (x->a0[(i * x->a0_1 + j) * x->a0_2 + l] * x->a1[(i * x->m + l) * x->n + k]));
        }
      }
    }
  }
}

void k2625_batch_entry(const long *values, void **arrays, f64 alpha) {
  k2625_batch(&(struct k2625_batch){values[0], values[1], values[2], values[3], values[4], values[5], values[6], values[7], values[8], alpha, arrays[0], arrays[1], arrays[2]});
}

// @program k2625_batch 0 4
// @call 1060162994 0 -1 1.3  17 3 1 1 3 3 2 1 1 1 3 3 3 8 2 2 0 0  4 1 0 0 0 3 3 1 0 0 0 100  4 1 0 1 0 8 3 1 0 0 0 100  4 1 1 2 0 2 2 1 0 0 0 100  4 1 0 1 0 0 0 0 0 0 0 100
// @call 435264785 0 -1 1.3  17 13 2 4 16 5 12 1 1 1 13 15 13 327 2 3 0 0  4 1 0 0 0 15 13 1 0 0 0 100  4 1 0 1 0 327 13 2 0 0 0 100  4 1 1 2 0 3 2 1 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100
// @call 366350615 0 -1 1.3  17 9 4 7 19 7 7 5 5 5 9 219 9 317 2 9 0 0  4 1 0 0 0 219 9 5 0 0 0 100  4 1 0 1 0 317 9 4 0 0 0 100  4 1 1 2 0 9 2 5 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100
// @call 654720744 1 -1 1.3  17 48 5 9 9 11 18 13 13 13 48 8000 48 11474 2 18 0 0  4 1 0 0 0 8000 48 13 0 0 0 100  4 1 0 1 0 11474 48 5 0 0 0 100  4 1 1 2 0 18 2 13 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100
// @call 287662454 1 -1 1.3  17 25 5 71 32 37 18 5 5 5 25 625 25 3102 2 10 0 0  4 1 0 0 0 625 25 5 0 0 0 100  4 1 0 1 0 3102 25 5 0 0 0 100  4 1 1 2 0 10 2 5 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100
// @call 1009687211 0 -1 0.3  17 8 20 64 17 71 71 28 28 28 8 6040 8 1274 2 48 0 0  4 1 0 0 0 6040 8 28 0 0 0 100  4 1 0 1 0 1274 8 20 0 0 0 100  4 1 1 2 0 48 2 28 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100
// @call 546403949 1 -1 1.3  17 65 9 19 18 23 13 9 9 9 65 5265 65 37962 2 18 0 0  4 1 0 0 0 5265 65 9 0 0 0 100  4 1 0 1 0 37962 65 9 0 0 0 100  4 1 1 2 0 18 2 9 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100
// @call 829050103 1 -1 1.3  17 33 10 4 24 23 37 10 10 10 33 3300 33 10859 2 20 0 0  4 1 0 0 0 3300 33 10 0 0 0 100  4 1 0 1 0 10859 33 10 0 0 0 100  4 1 1 2 0 20 2 10 0 0 0 100  4 1 0 3 0 0 0 0 0 0 0 100
// @call 626221793 1 -1 1.3  17 49 1 23 32 65 17 1 1 1 49 52 49 2354 2 2 0 0  4 1 0 0 3 52 49 1 0 0 0 100  4 1 0 1 0 2354 49 1 0 0 0 100  4 1 1 2 0 2 2 1 0 0 0 100  4 1 0 0 0 0 0 0 0 0 0 100
