// Below -O2, and for size, nothing changes, and only who asks is told why, once.
// RUN: for level in 0 1 s z; do \
// RUN:   tessel cc -O$level -c %s -o /dev/null -Rpass-missed=tessel 2>&1 | FileCheck %s -DLEVEL=$level || exit 1; \
// RUN:   tessel cc -O$level -c %s -o %t.with -tessel-force 2>&1 | count 0 || exit 1; \
// RUN:   clang -O$level -c %s -o %t.without && cmp %t.with %t.without || exit 1; \
// RUN: done

void transpose(int n, double a[n][n], double b[n][n]) {
  // CHECK: levels.c:[[@LINE+1]]:3: remark: not optimized: Tessel leaves every loop alone at -O[[LEVEL]]; compile with -O2 or -O3
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      b[j][i] = a[i][j];
}

// CHECK-NOT: remark:
void scale(int n, double *a) {
  for (int i = 0; i < n; i++)
    a[i] *= 2;
}
