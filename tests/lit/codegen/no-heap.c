// Without the C library there is no scratch memory, so only what needs none is optimized.
// RUN: %clang -O2 -ffreestanding -S -emit-llvm -Rpass=tessel %s -o %t.ll 2>&1 | FileCheck %s
// RUN: not grep malloc %t.ll
// CHECK: remark: {{.*}}needs malloc
void product(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}
