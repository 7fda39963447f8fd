// The copies that inlining makes of one nest share a body. A copy that differs gets its own.
// RUN: %clang -O2 -march=x86-64-v3 -mllvm -tessel-count -S -emit-llvm %s -o - | FileCheck %s
// RUN: %clang -O2 -march=x86-64-v3 -mllvm -tessel-count %s -o %t && %t 2> %t.counts
// RUN: test $(grep -c '^tessel: layers:.* fast=1' %t.counts) = 3

// CHECK:     define {{.*}}@layers(
// CHECK-DAG: call {{.*}}@[[ADD:layers.tessel[.a-z0-9]*]](
// CHECK-DAG: call {{.*}}@[[ADD]](
// CHECK-DAG: call {{.*}}@layers.tessel.{{[.a-z0-9]+}}(
// CHECK-NOT: call {{.*}}@[[ADD]](

__attribute__((always_inline)) static inline void product(int n, int *c, const int *a, const int *b, int sign) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += sign * a[i * n + k] * b[k * n + j];
}

__attribute__((weak)) void between(void) {}

__attribute__((weak)) void layers(int n, int *v, int *w, int *x, int *y, int *z) {
  product(n, x, v, w, 1);
  between();
  product(n, y, x, w, 1);
  between();
  product(n, z, y, w, -1);
}

int main(void) {
  enum { N = 100 };
  static int w[N * N], x[N * N], y[N * N], z[N * N];
  for (int i = 0; i < N * N; i++) w[i] = 1;
  layers(N, w, w, x, y, z);
  return x[77] != N || y[777] != N * N || z[7777] != -N * N * N;
}
