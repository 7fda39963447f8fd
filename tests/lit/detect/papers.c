// The examples of detection in the papers on Graphite and Polly.
//
// RUN: clang -O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -fno-discard-value-names -S -emit-llvm %s -o %t.ll
// RUN: %opt -passes='print<tessel-scops>' -disable-output %t.ll | FileCheck %s

void difficult(void);

// A block that cannot be modelled ends a SCoP. The loops before it, after it and beside it are still found.
void partition(int n, float *restrict a, float *restrict b, float *restrict c, float *restrict d) {
  for (int i = 0; i < n; i++)
    a[i] += 1;
  for (int t = 0; t < n; t++) {
    for (int j = 0; j < n; j++)
      b[j] += a[j];
    difficult();
    for (int k = 0; k < n; k++)
      c[k] += b[k];
  }
  for (int i = 0; i < n; i++)
    d[i] *= c[i];
}
// CHECK-LABEL: # partition
// CHECK:       a[i] = a[i] + 1.0f;
// CHECK:       # partition: not modelled: it calls difficult, which may have side effects
// CHECK:       b[i] = a[i] + b[i];
// CHECK:       # partition
// CHECK:       c[i] = b[i] + c[i];
// CHECK:       # partition
// CHECK:       d[i] = c[i] * d[i];

// Counters are iteration numbers, so the model's i is half the source's.
void strided(int n, float a[][1000]) {
  for (int i = 0; i < n; i += 2)
    for (int j = 0; j < n; j++)
      if (i % 3 == 1 && j % 2 == 0)
        a[i][j] += 1;
}
// CHECK-LABEL: # strided
// CHECK:       for i: 2 <= i and 3*floor((i + 1)/3) = i + 1 and n >= 2*i + 1 {
// CHECK-NEXT:  for j: 0 <= j < n and 2*floor((j)/2) = j {
// CHECK-NEXT:  a[2*i][j] = a[2*i][j] + 1.0f;

// The iterations below either of two bounds are no polyhedron, but a union of two.
void non_convex(int n, int m, float a[][1000]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= (i > m ? i : m); j++)
      a[i][j] += 1;
}
// CHECK-LABEL: # non_convex
// CHECK:       for j: (i >= m and {{.*}} and i >= j or {{.*}} m >= i + 1 and {{.*}} and m >= j) {
// CHECK-NEXT:  a[i][j] = a[i][j] + 1.0f;
