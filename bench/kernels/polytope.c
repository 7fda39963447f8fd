// The polytope of the inner-box paper, with one multiply-add at each point.
#include "bench.h"

KERNEL void polytope(int n, float row[n], float column[n], float sum[n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (j - i <= -2 && i + j <= n && 2 * i - 6 * j <= n + 4 && 18 * j - 9 * i <= n - 2)
        sum[j] += row[i] * column[j];
}

void benchmark(int n) {
  void *row = floats(n), *column = floats(n), *sum = floats(n);
  MEASURE(polytope(n, row, column, sum));
}
