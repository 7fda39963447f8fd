// The Euclidean distance between each of n points and each of n others, in n/4 dimensions.
#include "bench.h"

#include <math.h>

KERNEL void distances(int n, int dimensions, const float *x, const float *y, float *d) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < dimensions; k++) {
        float difference = x[i * dimensions + k] - y[j * dimensions + k];
        sum += difference * difference;
      }
      d[i * n + j] = sqrtf(sum);
    }
}

void benchmark(int n) {
  int dimensions = 1 + n / 4;
  float *x = floats(n * dimensions), *y = floats(n * dimensions), *d = floats(n * n);
  MEASURE(distances(n, dimensions, x, y, d));
}
