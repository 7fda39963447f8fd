// Forward substitution by columns on 256 floats.
#include <stdio.h>
#include <time.h>
#ifndef N
#define N 256
#endif
float lower[N][N], x[N];

__attribute__((noinline)) void solve(void) {
  for (int column = 0; column < N; column++)
    for (int row = column + 1; row < N; row++) x[row] -= lower[column][row] * x[column];
}

int main(void) {
  for (int i = 0; i < N * N; i++) lower[i / N][i % N] = (i % 23 - 11) / (20.0f * N);
  double sum = 0;
  clock_t start = clock();
  for (long r = 0; r < 2000000000L / N / N; r++) {
    for (int i = 0; i < N; i++) x[i] = 1 + i % 7;
    solve();
    sum += x[N - 1];
  }
  fprintf(stderr, "seconds=%.3f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  printf("%a\n", sum);
}
