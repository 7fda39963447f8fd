// Millions of events take a small trace, and a sum over more cells than a window holds is checked by a sample.
// RUN: tessel check --strict %s -march=native -tessel-skip=main --max-megabytes 1 | FileCheck %s
// CHECK: product: passed
// CHECK: trace: {{[0-9]+}} accesses, regular and affine
// CHECK: sum: passed
// CHECK: those loads are a sample of 1210000

enum { N = 1100 };

__attribute__((weak)) void product(int n, int a[][N], int c[][N]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * a[k][j];
}

__attribute__((weak)) long sum(int n, int a[][N]) {
  long total = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) total += a[j][i];
  return total;
}

int a[N][N], c[N][N];

int main(void) {
  for (int i = 0; i < N * N; i++) a[i / N][i % N] = i % 7;
  product(90, a, c);
  return sum(N, a) < 0;
}
