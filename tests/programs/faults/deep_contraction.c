// A contraction of ten loops. The product of its typical sizes does not fit in 64 bits.
#include <stdio.h>

#define FOR(i) for (int i = 0; i < n; i++)

__attribute__((noinline, weak)) void contract(int n, double z[][n][n][n][n][n][n][n], double x[][n][n][n][n][n],
                                              double y[][n][n][n][n][n]) {
  FOR(a) FOR(b) FOR(c) FOR(d) FOR(e) FOR(f) FOR(g) FOR(h) FOR(i) FOR(j)
    z[a][b][c][d][e][f][g][h] += x[a][b][c][d][i][j] * y[i][j][e][f][g][h];
}

int main(void) {
  static double z[256], x[64], y[64];
  for (int i = 0; i < 64; i++) x[i] = i, y[i] = 2;
  contract(2, (void *)z, (void *)x, (void *)y);
  printf("%g\n", z[255]);
}
