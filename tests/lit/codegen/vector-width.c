// On a core that prefers narrow vectors, a product gets the widest ones, and a stencil, whose loads straddle lines, does not.
// RUN: %clang -O2 --target=x86_64-linux-gnu -march=icelake-server -mllvm -tessel-force -S -emit-llvm %s -o %t.ll
// RUN: FileCheck %s --check-prefix=PRODUCT < %t.ll
// RUN: FileCheck %s --check-prefix=STENCIL < %t.ll
void multiply(int n, double a[n][n], double b[n][n], double c[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
}

void smooth(int steps, int n, double a[n][n], double b[n][n]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        b[i][j] = (a[i][j - 1] + a[i][j + 1] + a[i - 1][j] + a[i + 1][j]) / 4;
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        a[i][j] = (b[i][j - 1] + b[i][j + 1] + b[i - 1][j] + b[i + 1][j]) / 4;
  }
}

// PRODUCT-LABEL: define internal {{.*}} @multiply.tessel(
// PRODUCT: call <8 x double> @llvm.fmuladd.v8f64

// STENCIL-LABEL: define internal {{.*}} @smooth.tessel(
// STENCIL-NOT: <8 x double>
// STENCIL: fadd <4 x double>
// STENCIL-NOT: <8 x double>
// STENCIL: {{^[}]}}
