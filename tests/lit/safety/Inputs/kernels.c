// A contraction, a triangular nest and a transposition. Prints a hash of their results.
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void product(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

__attribute__((noinline)) void gram(int n, const double a[n][n], double c[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[k][i] * a[k][j];
}

__attribute__((noinline)) void transpose(int n, const double a[n][n], double b[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      b[j][i] = a[i][j];
}

int main(int argc, char **argv) {
  int n = 150;
  size_t cells = n * n;
  // With an argument, the last matrix is one cell too short.
  double *a = malloc(8 * cells), *b = malloc(8 * cells), *c = malloc(8 * (cells - (argc > 1)));
  volatile int size = n;
  for (size_t i = 0; i < cells; i++)
    a[i] = i % 17 / 7.0, b[i] = i % 23 / 9.0;
  product(size, a, b, c);
  gram(size, (void *)c, (void *)b);
  transpose(size, (void *)b, (void *)a);
  unsigned long long hash = 0;
  for (size_t i = 0; i < 8 * cells; i++)
    hash = hash * 1000003 + ((unsigned char *)a)[i];
  printf("%llx\n", hash);
  free(a), free(b), free(c);
}
