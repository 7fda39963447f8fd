// A four-index contraction: T(a,b,i,j) += sum over c and k of U(a,c,i,k) V(k,b,c,j).
#include "bench.h"

KERNEL void contract(int n, double t[n][n][n][n], double u[n][n][n][n], double v[n][n][n][n]) {
  for (int a = 0; a < n; a++)
    for (int b = 0; b < n; b++)
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
          for (int c = 0; c < n; c++)
            for (int k = 0; k < n; k++)
              t[a][b][i][j] += u[a][c][i][k] * v[k][b][c][j];
}

void benchmark(int n) {
  void *t = doubles(n * n * n * n), *u = doubles(n * n * n * n), *v = doubles(n * n * n * n);
  MEASURE(contract(n, t, u, v));
}
