// A convolution layer without padding: n filters over n channels of an n by n image.
#include "bench.h"

KERNEL void convolve(int n, int width, float in[n][n + width][n + width], float weight[n][n][width][width],
                     float out[n][n][n]) {
  for (int f = 0; f < n; f++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++)
        for (int c = 0; c < n; c++)
          for (int v = 0; v < width; v++)
            for (int u = 0; u < width; u++)
              out[f][y][x] += weight[f][c][v][u] * in[c][y + v][x + u];
}

void benchmark(int n) {
  int width = 3;
  void *in = floats(n * (n + width) * (n + width)), *weight = floats(n * n * width * width), *out = floats(n * n * n);
  MEASURE(convolve(n, width, in, weight, out));
}
