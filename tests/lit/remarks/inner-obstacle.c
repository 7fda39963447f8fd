// An obstacle of the outer loop does not hide that of the nest inside it.
// RUN: %clang -O2 -c %s -o /dev/null -Rpass-missed=tessel -fno-caret-diagnostics 2>&1 | FileCheck %s

int is_done(void);

void steps(int count, int n, volatile double *a) {
  // CHECK: inner-obstacle.c:[[@LINE+1]]:3: remark: not optimized: {{.*}}is_done{{.*}}; the nest inside it, at line [[@LINE+4]], was not optimized: {{.*}}volatile
  for (int t = 0; t < count; t++) {
    if (is_done())
      break;
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        a[i * n + j] = t;
  }
}
// CHECK-NOT: remark:
