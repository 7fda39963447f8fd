#include <errno.h>
#include <math.h>
#include <stdio.h>

enum { SIDE = 67 };
static double a[SIDE * SIDE], b[SIDE * SIDE], c[SIDE * SIDE];
static int kinds[SIDE * SIDE];

__attribute__((noinline)) void roots(int n, const double *a, double *b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      b[i * n + j] = sqrt(a[i * n + j]) + exp(a[i * n + j]);
}

__attribute__((noinline)) void cases(int n, const int *kinds, const double *a, double *c) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      switch (kinds[i * n + j]) {
      case 1: c[i * n + j] += a[i * n + j]; break;
      case 3: c[i * n + j] *= a[i * n + j]; break;
      case 4: c[i * n + j] -= 2; break;
      }
}

__attribute__((noinline)) void masked(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        if (a[i * n + k] > b[k * n + j])
          c[i * n + j] = a[i * n + k];
}

int main(int count, char **words) {
  int n = SIDE + 1 - count;
  for (int i = 0; i < n * n; i++)
    a[i] = i % 23 / 7.0, c[i] = i % 3, kinds[i] = i % 5;
  roots(n, a, b);
  cases(n, kinds, a, c);
  masked(n, a, b, c);
  double sum = 0;
  for (int i = 0; i < n * n; i++)
    sum += (b[i] + c[i]) * (i % 7 + 1);
  a[5] = -1;
  roots(n, a, b);
  printf("%a %d\n", sum, errno == EDOM);
}
