// Faults are seeded in the IR, after the pass and before the rest of the compile.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clang -O3 -g -mllvm -tessel-force -mllvm -tessel-trace -mllvm -tessel-dispatch=off -S -emit-llvm %s -o right.ll
// RUN: %S/Inputs/seed.sh right.ll '' | FileCheck %s --check-prefix=RIGHT
// RIGHT: product: passed

// RUN: not %S/Inputs/seed.sh right.ll '/^@tessel.trace.text/s/b\[k\]\[j\]/b[j][k]/' | FileCheck %s --check-prefix=SUBSCRIPT
// SUBSCRIPT: product: MISMATCH
// SUBSCRIPT: model: MISMATCH: at line {{[0-9]+}}, i = 0, j = 0, k = 1, the model reads b[0][1], which the original does not

// RUN: not %S/Inputs/seed.sh right.ll '/^@tessel.trace.text/s/0 <= k < n/1 <= k < n/' | FileCheck %s --check-prefix=BOUND
// BOUND: model: MISMATCH:

// The generated code is given one row fewer than the original.
// RUN: not %S/Inputs/seed.sh right.ll '/^define.*@tessel.trace.product/,/^}/s/\(@product.tessel[.0-9]*(i64\) [^,]*/\1 8/' \
// RUN:   | FileCheck %s --check-prefix=DROPPED
// DROPPED: model: enumerates the same
// DROPPED: generated code: MISMATCH: the original's event {{.*}} c[8][0], but the generated code never writes it

// The promise of `restrict` is broken, so the new order, for which no guard was needed, breaks a dependence.
// RUN: not %S/Inputs/seed.sh right.ll '' overlapping | FileCheck %s --check-prefix=ORDER
// ORDER: generated code: MISMATCH: the original's event {{.*}}, but the generated code leaves

#define N 16

__attribute__((weak)) void product(int m, int n, double a[restrict][N], double b[restrict][N], double c[restrict][N]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}

double data[3][N][N];

int main(int argc, char **argv) {
  for (int i = 0; i < 3 * N * N; i++) data[i / N / N][i / N % N][i % N] = (1 + i % 13) / 64.0;
  product(9, 12, data[0], data[1], data[argc > 1 ? 0 : 2]);
}
