// Gaussian kernel sums: each row's sum of exp(-d*d).
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void density(int n, int m, const double *x, const double *y, double *out) {
  for (int i = 0; i < n; i++) {
    double s = 0;
    for (int j = 0; j < m; j++) s += exp(-(x[i] - y[j]) * (x[i] - y[j]));
    out[i] = s;
  }
}
__attribute__((noinline)) void columns(int n, const double *a, double *b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) b[i * n + j] = sin(a[i * n + j]);
}
__attribute__((noinline)) void transposed(int n, const double *a, double *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) b[i * n + j] = exp(a[j * n + i]);
}
static unsigned long long hash(const void *p, size_t n) { unsigned long long h = 0; for (size_t i = 0; i < n; i++) h = h * 1000003 + ((const unsigned char *)p)[i]; return h; }
#define SHOW(name, call, p, len) call, printf("%-10s %016llx\n", name, hash(p, (len) * 8))
int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 2000;
  double *a = malloc(8ul * n * n), *b = malloc(8ul * n * n);
  for (int i = 0; i < n * n; i++) a[i] = i % 1009 / 300.0, b[i] = 1;
  SHOW("density", density(n, 4 * n, a, a + 5, b), b, n);
  SHOW("columns", columns(n, a, b), b, n * n);
  SHOW("transposed", transposed(n, a, b), b, n * n);
}
