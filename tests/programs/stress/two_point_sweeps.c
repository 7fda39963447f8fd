// 60 sweeps of two points in one time loop, from one variable-length array into the other and back.
#include "stress.h"

#define SWEEP(to, from)                                                                                                \
  for (int i = 1; i < n; i++)                                                                                          \
    for (int j = 1; j < n; j++)                                                                                        \
      to[i][j] = (from[i - 1][j] + from[i][j - 1]) * 0.5;
#define THERE_AND_BACK(k) SWEEP(v, u) SWEEP(u, v)

KERNEL void kernel(int n, int steps, double u[n][n], double v[n][n]) {
  for (int t = 0; t < steps; t++) {
    TEN(THERE_AND_BACK, 1) TEN(THERE_AND_BACK, 2) TEN(THERE_AND_BACK, 3)
  }
}

__attribute__((optnone)) static void run(void) {
  static double u[N * N], v[N * N];
  for (int i = 0; i < N * N; i++)
    u[i] = v[i] = pool[i];
  kernel(N, 3, (void *)u, (void *)v);
  for (int i = 0; i < N * N; i++)
    pool[i] = u[i];
}
