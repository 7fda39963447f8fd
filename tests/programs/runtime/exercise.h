// Calls each kernel of kernels.c once, on arrays of its own.
#include <stdio.h>
#include <stdlib.h>

void product(int n, const double *a, const double *b, double *c);
void solve(int n, const double *a, double *b);
void row_sums(int n, const double *a, const double *x, double *y);
void relax(int n, int steps, double *u);

static unsigned long long exercise(int n) {
  double *a = calloc(3 * n * n, sizeof *a), *b = a + n * n, *c = b + n * n;
  for (int i = 0; i < 3 * n * n; i++)
    a[i] = i % 101 / 51.0 - 1;
  product(n, a, b, c);
  solve(n, a, c);
  row_sums(n, c, a, b);
  relax(n, 7, c);
  unsigned long long hash = 0xcbf29ce484222325u;
  for (size_t i = 0; i < 3 * n * n * sizeof *a; i++)
    hash = (hash ^ ((unsigned char *)a)[i]) * 0x100000001b3u;
  free(a);
  return hash;
}
