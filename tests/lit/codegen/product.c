// A product becomes a register tile: accumulators in phis, operands from panels, the source's fused multiply-add.
// RUN: %clang -O2 --target=x86_64-linux-gnu -mavx2 -mfma -S -emit-llvm %s -o - | FileCheck %s
void product(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

// The original loops stay, behind the guard.
// CHECK-LABEL: define {{.*}} @product(
// CHECK-DAG: call i1 @product.tessel.choose(
// CHECK-DAG: call double @llvm.fmuladd.f64

// CHECK-LABEL: define internal {{.*}} @product.tessel(
// CHECK: call {{.*}} @tessel.scratch.take.
// CHECK-COUNT-12: call <4 x double> @llvm.fmuladd.v4f64
// CHECK-NOT: call {{.*}}@llvm.fmuladd
// CHECK: {{^}}}
// CHECK-NOT: reassoc
// CHECK-NOT: llvm.loop.vectorize.enable
