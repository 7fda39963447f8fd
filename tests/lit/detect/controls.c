// The source can keep Tessel away from a function or a nest, and a nest that it leaves alone compiles as before.
//
// RUN: %clang -O2 -fopenmp -mllvm -tessel-force -mllvm -tessel-parallel -S -emit-llvm %s -o - | FileCheck %s
//
// RUN: clang -O2 -fopenmp -DONLY_REFUSED -fno-vectorize -fno-slp-vectorize -S -emit-llvm %s -o %t.ll
// RUN: opt -S %t.ll -o %t.before
// RUN: %opt -passes=tessel -tessel-force -S %t.ll | diff %t.before -
//
// RUN: %clang -O2 -fopenmp -DONLY_REFUSED -mllvm -tessel-force -S %s -o %t.with
// RUN: clang -O2 -fopenmp -DONLY_REFUSED -fno-discard-value-names -S %s -o - | diff %t.with -

// CHECK-LABEL: define {{.*}} @opted_out(
// CHECK-NOT:   tessel
__attribute__((annotate("tessel_off"))) void opted_out(int n, float a[][100]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      a[i][j] *= 3;
}

// CHECK-LABEL: define {{.*}} @unrolled(
// CHECK-NOT:   tessel
void unrolled(int n, float a[][100]) {
  for (int j = 0; j < n; j++)
#pragma clang loop unroll_count(4)
    for (int i = 0; i < n; i++)
      a[i][j] *= 3;
}

// CHECK-LABEL: define {{.*}} @scalar(
// CHECK-NOT:   tessel
void scalar(int n, float a[][100]) {
#pragma clang loop vectorize(disable)
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      a[i][j] *= 3;
}

#ifndef ONLY_REFUSED
// This pragma lets LLVM choose the order of the sum.
// CHECK-LABEL: define {{.*}} @simd(
// CHECK-NOT:   tessel
void simd(int n, float a[][100], float *sums) {
  for (int i = 0; i < n; i++) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < n; j++)
      sum += a[i][j];
    sums[i] = sum;
  }
}

// The threads share the loop as the source says. Each optimizes its share, and starts no more threads.
// CHECK-LABEL: define {{.*}} @shared(
// CHECK:       @__kmpc_fork_call
// CHECK:       define {{.*}} @shared.omp_outlined(
// CHECK:       @__kmpc_for_static_init
// CHECK:       call {{.*}} @shared.omp_outlined.tessel(
// CHECK-NOT:   call {{.*}} @{{__kmpc_fork_call|GOMP_parallel}}
void shared(int n, float a[][100]) {
#pragma omp parallel for
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      a[i][j] *= 3;
}
#endif
