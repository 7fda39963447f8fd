// Native -O2 threads=4 -fno-math-errno -fveclib=libmvec -tessel-force -tessel-tile=4 -tessel-vector-bytes=16
// Jammed copies that repeat a point each added to the cell that only the last lane updates.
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

__attribute__((noinline)) void k4272_layer(i32 n, i32 m, i32 p, i32 q, i32 r, i32 s, i32 a2_1, i32 a2_2, f64 alpha, f32 (*a0)[7][7][31], f32 (*a2)[a2_1][a2_2], i64 (*a3)[24][7], f32 (*a4)) {
  i32 i = 0, j = 0, k = 0, l = 0, t = 0, u = 0, v = 0, w = 0;
  f32 a1 = {0};
  for (i = 0; i < m; i += 1) {
    for (j = 0; j < n; j += 1) {
      for (k = 0; k < n; k += 1) {
        a1 = a4[i];
        for (l = 0; l < 7; l += 1) {
          for (t = 0; t < 7; t += 1) {
            for (u = 0; u < 4; u += 4) {
              if (2 * n >= 2 * k + u) {
                if (2 * k + u >= 1) {
                  if (2 * n >= 2 * j + t) {
                    if (2 * j + t >= 1) {
                      a1 = (a1 + (a0[u][l][t][i] * (f32)a3[2 * k + u - 1][2 * j + t - 1][l]));
                    }
                  }
                }
              }
              if (2 * n >= 2 * k + u + 1) {
                if (2 * k + u >= 0) {
                  if (2 * n >= 2 * j + t) {
                    if (2 * j + t >= 1) {
                      a1 = (a1 + (a0[u + 1][l][t][i] * (f32)a3[2 * k + u][2 * j + t - 1][l]));
                    }
                  }
                }
              }
              if (2 * n >= 2 * k + u + 2) {
                if (2 * k + u + 1 >= 0) {
                  if (2 * n >= 2 * j + t) {
                    if (2 * j + t >= 1) {
                      a1 = (a1 + (a0[u + 2][l][t][i] * (f32)a3[2 * k + u + 1][2 * j + t - 1][l]));
                    }
                  }
                }
              }
              if (2 * n >= 2 * k + u + 3) {
                if (2 * k + u + 2 >= 0) {
                  if (2 * n >= 2 * j + t) {
                    if (2 * j + t >= 1) {
                      a1 = (a1 + (a0[u + 3][l][t][i] * (f32)a3[2 * k + u + 2][2 * j + t - 1][l]));
                    }
                  }
                }
              }
            }
            for (u = 7 - (7 - (0)) % 4; u < 7; u += 1) {
              if (2 * n >= 2 * k + u) {
                if (2 * k + u >= 1) {
                  if (2 * n >= 2 * j + t) {
                    if (2 * j + t >= 1) {
                      a1 = (a1 + (a0[u][l][t][i] * (f32)a3[2 * k + u - 1][2 * j + t - 1][l]));
                    }
                  }
                }
              }
            }
          }
        }
        a2[i][j][k] = MAX(a1, 0.0f);
      }
    }
  }
}

void k4272_layer_entry(const long *values, void **arrays, f64 alpha) {
  k4272_layer(values[0], values[1], values[2], values[3], values[4], values[5], values[6], values[7], alpha, arrays[0], arrays[2], arrays[3], arrays[4]);
}

// @program k4272_layer 0 6
// @call 53544783 1 -1 1.3  20 1 0 2 2 2 2 1 1 0 0 1 1 0 0 0 0 0 0 0 0  4 1 0 0 0 0 0 7 0 0 0 100  4 1 1 1 0 1 1 0 0 0 0 100  4 1 1 2 0 0 0 1 0 0 0 100  8 0 0 3 0 0 0 24 0 0 0 100  4 1 0 4 0 0 0 0 0 0 0 100  4 1 0 5 0 0 0 0 0 0 0 100
// @call 654769915 1 -1 1.3  20 2 2 6 2 2 2 2 2 5 7504 1 1 2 8 4 532 2 2 0 0  4 1 0 0 0 7504 5 7 0 0 0 100  4 1 1 1 0 1 1 0 0 0 0 100  4 1 1 2 0 8 2 2 0 0 0 100  8 0 0 3 0 532 4 24 0 0 0 100  4 1 0 4 0 2 2 0 0 0 0 100  4 1 0 5 0 0 0 0 0 0 0 100
// @call 504547086 1 -1 1.3  20 2 2 17 13 1 2 2 2 5 7504 1 1 2 8 4 532 2 2 0 0  4 1 0 0 0 7504 5 7 0 0 0 100  4 1 1 1 0 1 1 0 0 0 0 100  4 1 1 2 0 8 2 2 0 0 0 100  8 0 0 3 0 532 4 24 0 0 0 100  4 1 0 4 0 2 2 0 0 0 0 100  4 1 0 5 0 0 0 0 0 0 0 100
// @call 623264012 0 -1 0.3  20 3 2 2 2 2 2 4 4 7 10604 1 1 2 27 6 882 2 2 0 0  4 1 0 0 0 10604 7 7 0 0 0 100  4 1 1 1 0 1 1 0 0 0 0 100  4 1 1 2 0 27 2 4 0 0 0 100  8 0 0 3 0 882 6 24 0 0 0 100  4 1 0 4 0 2 2 0 0 0 0 100  4 1 0 5 0 0 0 0 0 0 0 100
// @call 846754637 0 -1 1.3  20 1 31 63 19 16 4 1 1 3 4433 1 1 31 32 2 182 31 31 0 0  4 1 0 0 0 4433 3 7 0 0 0 100  4 1 1 1 0 1 1 0 0 0 0 100  4 1 1 2 1 32 31 1 0 0 0 100  8 0 0 3 0 182 2 24 0 0 0 100  4 1 0 2 0 31 31 0 0 0 0 100  4 1 0 5 0 0 0 0 0 0 0 100
// @call 195134811 0 -1 1.3  20 4 2 2 2 2 1 4 4 7 10604 1 1 2 32 8 1232 2 2 0 0  4 1 0 0 0 10604 7 7 0 0 0 100  4 1 1 1 0 1 1 0 0 0 0 100  4 1 1 2 0 32 2 4 0 0 0 100  8 0 0 3 0 1232 8 24 0 0 0 100  4 1 0 4 0 2 2 0 0 0 0 100  4 1 0 5 0 0 0 0 0 0 0 100
// @call 641701009 0 -1 1.3  20 8 2 121 5 9 6 8 8 7 10604 1 1 2 128 16 2632 2 2 0 0  4 1 0 0 0 10604 7 7 0 0 0 100  4 1 1 1 0 1 1 0 0 0 0 100  4 1 1 2 0 128 2 8 0 0 0 100  8 0 0 3 0 2632 16 24 0 0 0 100  4 1 0 4 0 2 2 0 0 0 0 100  4 1 0 5 0 0 0 0 0 0 0 100
// @call 155273468 1 -1 1.3  20 12 6 71 2 192 4 12 12 7 10608 1 1 6 864 24 4032 6 6 0 0  4 1 0 0 0 10608 7 7 0 0 0 100  4 1 1 1 0 1 1 0 0 0 0 100  4 1 1 0 0 864 6 12 0 0 0 100  8 0 0 3 0 4032 24 24 0 0 0 100  4 1 0 4 0 6 6 0 0 0 0 100  4 1 0 5 0 0 0 0 0 0 0 100
