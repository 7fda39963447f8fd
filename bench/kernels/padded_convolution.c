// A convolution layer whose taps outside the image count as zero: 32 filters over 32 channels of an n by n image.
#include "bench.h"

KERNEL void convolve(int n, int channels, int width, float in[channels][n][n],
                     float weight[channels][channels][width][width], float out[channels][n][n]) {
  int pad = width / 2;
  for (int f = 0; f < channels; f++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++)
        for (int c = 0; c < channels; c++)
          for (int v = 0; v < width; v++)
            for (int u = 0; u < width; u++)
              if (y + v >= pad && y + v - pad < n && x + u >= pad && x + u - pad < n)
                out[f][y][x] += weight[f][c][v][u] * in[c][y + v - pad][x + u - pad];
}

void benchmark(int n) {
  int channels = 32, width = 3;
  void *in = floats(channels * n * n), *out = floats(channels * n * n);
  void *weight = floats(channels * channels * width * width);
  MEASURE(convolve(n, channels, width, in, weight, out));
}
