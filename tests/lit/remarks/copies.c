// LLVM copies this nest for either value of the flag. The remark tells of both, since only one of them runs.
// RUN: %clang -O3 -c %s -o /dev/null -Rpass=tessel -Rpass-missed=tessel -fno-caret-diagnostics 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark:

void product(int n, int is_watched, const double *a, double *c, volatile double *last) {
  // CHECK: copies.c:[[@LINE+1]]:3: remark: {{.*}}expected gain{{.*}}; LLVM had copied it for other values, and that copy was not optimized: {{.*}}volatile
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) {
        c[i * n + j] += a[i * n + k] * a[k * n + j];
        if (is_watched)
          *last = k;
      }
}
