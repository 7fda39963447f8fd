// What becomes of values that cross statements, of branches on data, and of calls.
//
// RUN: clang -O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -fno-discard-value-names -S -emit-llvm %s -o %t.ll
// RUN: %opt -passes='print<tessel-scops>' -disable-output %t.ll | FileCheck %s

#include <errno.h>
#include <math.h>

float nested_sum(int n, int reach, float a[][100]) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (i + j < reach)
        sum += a[i][j];
  return sum;
}
// CHECK-LABEL: # nested_sum
// CHECK:       sum = 0.0f;
// CHECK-NEXT:  for i: 0 <= i < n {
// CHECK-NEXT:  sum2 = sum;
// CHECK-NEXT:  for j: 0 <= j < n {
// CHECK-NEXT:  sum3 = sum2 where i + j >= reach;
// CHECK-NEXT:  sum3 = sum2 + a[i][j] where reach >= i + j + 1;
// CHECK-NEXT:  sum2 = sum3;
// CHECK:       sum4 = sum;

void overwritten(int n, float *restrict a, float *restrict b) {
  for (int i = 0; i < n; i++) {
    float old = a[n - i];
    a[i] = 1;
    b[i] = old;
  }
}
// CHECK-LABEL: # overwritten
// CHECK:       tmp = a[n - i];
// CHECK-NEXT:  a[i] = 1.0f;
// CHECK-NEXT:  b[i] = tmp;

void predicated(int n, const int *restrict divisor, int *restrict a) {
  for (int i = 0; i < n; i++)
    if (divisor[i] != 0)
      a[i] /= divisor[i];
}
// CHECK-LABEL: # predicated
// CHECK:       a[i] = a[i] / divisor[i] if divisor[i]

void roots(int n, double *a) {
  for (int i = 0; i < n; i++)
    a[i] = sqrt(a[i]);
}
// CHECK-LABEL: # roots
// CHECK:       a[i] = rare(a[i] < 0.0, sqrt(a[i]), @sqrt(a[i]));

void two_errors(int n, double *restrict a, double *restrict b) {
  for (int i = 0; i < n; i++)
    a[i] = sqrt(a[i]), b[i] = exp(b[i]);
}
// CHECK-LABEL: # two_errors
// CHECK:       @sqrt(a[i])) ordered;
// CHECK:       @exp(b[i]) ordered;

void reads_errno(int n, double *restrict a, int *restrict failed) {
  for (int i = 0; i < n; i++)
    a[i] = sqrt(a[i]), failed[i] = errno;
}
// CHECK-LABEL: # reads_errno: not modelled: it uses errno between calls that set it

void contracted(int n, float *restrict a, float *restrict b, float *restrict c) {
#pragma clang fp contract(fast)
  for (int i = 0; i < n; i++) {
    float twice_used = a[i] * c[i];
    a[i] = b[i] - c[i] * c[i];
    b[i] = twice_used + 1;
    c[i] = twice_used;
  }
}
// CHECK-LABEL: # contracted
// CHECK:       tmp = a[i] * c[i];
// CHECK-NEXT:  a[i] = fmuladd(-c[i], c[i], b[i]);
// CHECK-NEXT:  b[i] = tmp + 1.0f;
