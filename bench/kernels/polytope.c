// The polytope of the inner-box paper, scanned with the bounds that CLooG gives it.
#include "bench.h"

static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }

KERNEL void polytope(int n, float row[n], float column[n], float sum[n]) {
  for (int i = 2; i <= (7 * n + 4) / 8; i++)
    for (int j = max(0, (2 * i - n + 1) / 6); j <= min(min((9 * i + n - 2) / 18, n - i), i - 2); j++)
      sum[j] += row[i] * column[j];
}

void benchmark(int n) {
  void *row = floats(n), *column = floats(n), *sum = floats(n);
  MEASURE(polytope(n, row, column, sum));
}
