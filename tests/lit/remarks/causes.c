// A cause names what is in the source, and a cure is offered only where one would work.
// RUN: %clang -O3 -c %s -o /dev/null -Rpass-missed=tessel -fno-caret-diagnostics 2>&1 | FileCheck %s --implicit-check-not=remark:
// RUN: %clang -O3 -g -c %s -o /dev/null -Rpass-missed=tessel -fno-caret-diagnostics 2>&1 | FileCheck %s --implicit-check-not=remark:

void histogram(int h, int w, const unsigned char *p, int *bins) {
  // CHECK: causes.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], a subscript is read from 'p' [
  for (int y = 0; y < h; y++) for (int x = 0; x < w; x++) bins[p[y * w + x]]++;
}

void sparse(int n, const int *start, const int *col, const double *v, const double *x, double *y) {
  // CHECK: causes.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], a loop's bound is read from 'start' [
  for (int i = 0; i < n; i++) for (int k = start[i]; k < start[i + 1]; k++) y[i] += v[k] * x[col[k]];
}
