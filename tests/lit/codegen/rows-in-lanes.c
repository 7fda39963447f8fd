// An ordered sum is vectorized across rows, which are loaded in runs and transposed in registers.
// RUN: %clang -O2 --target=x86_64-linux-gnu -mavx2 -mfma -S -emit-llvm %s -o - | FileCheck %s
void multiply(int n, const double *a, const double *x, double *y) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      y[i] += a[i * n + j] * x[j];
}

// CHECK-LABEL: define internal {{.*}} @multiply.tessel(
// CHECK-NOT: call {{.*}}@tessel.scratch.take
// CHECK: load <2 x double>
// CHECK: shufflevector <4 x double>
// CHECK: call <4 x double> @llvm.fmuladd.v4f64
// CHECK-NOT: @llvm.vector.reduce
