// Inlining, templates and unswitching make clones. Each nest is reported once, at the user's line.
// RUN: %clangxx -O3 -c %s -o %t.o -Rpass=tessel -Rpass-missed=tessel -fno-caret-diagnostics \
// RUN:   -fsave-optimization-record -foptimization-record-passes=tessel -foptimization-record-file=%t.yaml 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark:
// RUN: FileCheck %s --check-prefix=RECORD < %t.yaml
// RECORD: --- !Passed
// RECORD-NEXT: Pass: tessel
// RECORD-NEXT: Name: Optimized
// RECORD: --- !Missed
// RECORD-NEXT: Pass: tessel
// RECORD-NEXT: Name: Call
#include <algorithm>
#include <cstdio>
#include <vector>

template <typename T> [[gnu::always_inline]] inline void product(int n, int m, const T *a, const T *b, T *c) {
  // CHECK: clones.cpp:[[@LINE+1]]:3: remark: {{.*}}expected{{.*}}; its copy in 'rarely' was not optimized: its function is optimized for size
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      T sum = 0;
      for (int k = 0; k < m; k++)
        sum += a[i * m + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

void doubles(int n, int m, const double *a, const double *b, double *c) { product(n, m, a, b, c); }
void floats(int n, int m, const float *a, const float *b, float *c) { product(n, m, a, b, c); }
[[gnu::cold]] void rarely(int n, int m, const float *a, const float *b, float *c) { product(n, m, a, b, c); }

void in_a_library(std::vector<std::vector<int>> &rows) {
  // CHECK: clones.cpp:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+2]], it calls printf
  std::for_each(rows.begin(), rows.end(), [](auto &row) {
    std::for_each(row.begin(), row.end(), [](int &cell) { cell = std::printf("%d", cell); });
  });
}

// The refusal of the outer loop gives way to what was done inside it.
void steps(int n, int count, const double *a, double *c) {
  for (int step = 0; step < count; step++) {
    std::printf("%d", step);
    // CHECK: clones.cpp:[[@LINE+1]]:5: remark: {{.*}}expected{{.*}}; the loop around it, at line [[@LINE-2]], was not optimized: at line [[@LINE-1]], it calls printf
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        for (int k = 0; k < n; k++)
          c[i * n + j] += a[i * n + k] * a[k * n + j];
  }
}

// Opting out holds for the inlined copy too.
[[clang::annotate("tessel_off"), gnu::always_inline]] static inline void opted_out(int n, const double *a, double *c) {
  // CHECK: clones.cpp:[[@LINE+1]]:3: remark: not optimized: its function is annotated with "tessel_off"
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * a[k * n + j];
}

void caller(int n, const double *a, double *c) { opted_out(n, a, c); }
