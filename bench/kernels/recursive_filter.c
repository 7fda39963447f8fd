// A second-order recursive low-pass filter along each row of an image, then along each column.
#include "bench.h"

KERNEL void smooth(int n, float gain, float a1, float a2, float image[n][n], float rows[n][n]) {
  for (int i = 0; i < n; i++) {
    float last = 0, older = 0;
    for (int j = 0; j < n; j++) {
      rows[i][j] = gain * image[i][j] + a1 * last + a2 * older;
      older = last;
      last = rows[i][j];
    }
  }
  for (int j = 0; j < n; j++) {
    float last = 0, older = 0;
    for (int i = 0; i < n; i++) {
      image[i][j] = gain * rows[i][j] + a1 * last + a2 * older;
      older = last;
      last = image[i][j];
    }
  }
}

void benchmark(int n) {
  void *image = floats(n * n), *rows = floats(n * n);
  MEASURE(smooth(n, 0.16f, 1.2f, -0.36f, image, rows));
}
