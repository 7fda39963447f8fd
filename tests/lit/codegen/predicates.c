// A store under a condition is masked, so a cell that the source does not write is never written.
// RUN: %clang -O2 --target=x86_64-linux-gnu -mavx2 -S -emit-llvm %s -o - | FileCheck %s
void clip(int n, const float *a, float *b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      if (a[i * n + j] > 0)
        b[i * n + j] = a[i * n + j];
}

// CHECK-LABEL: define internal {{.*}} @clip.tessel(
// CHECK-NOT: store <8 x float>
// CHECK: @llvm.masked.store.v8f32
// CHECK-NOT: store <8 x float>
