// A depthwise 3x3 layer with padding, a bias and a ReLU, on n by n pixels of 192 interleaved channels.
#include "bench.h"
#ifdef DNNL
#include "layer.h"
#endif

KERNEL void convolve(int height, int width, int channels, int window, const float *in, const float *weights,
                     const float *bias, float *out) {
  int pad = window / 2;
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      for (int c = 0; c < channels; c++) {
        float sum = bias[c];
        for (int v = 0; v < window; v++)
          for (int u = 0; u < window; u++) {
            int row = y + v - pad, column = x + u - pad;
            if (row >= 0 && row < height && column >= 0 && column < width)
              sum += in[(row * width + column) * channels + c] * weights[(v * window + u) * channels + c];
          }
        out[(y * width + x) * channels + c] = sum > 0 ? sum : 0;
      }
}

void benchmark(int n) {
  int channels = 192;
  float *in = (float *)floats(n * n * channels), *weights = (float *)floats(9 * channels);
  float *bias = (float *)floats(channels), *out = (float *)floats(n * n * channels);
#ifdef DNNL
  using Tag = dnnl::memory::format_tag;
  Layer layer({{1, channels, n, n}, Tag::nhwc, in}, {{channels, 1, 1, 3, 3}, Tag::hwigo, weights},
              {{channels}, Tag::a, bias}, {{1, channels, n, n}, Tag::nhwc, out}, 1, 1);
  MEASURE(layer.run());
#else
  MEASURE(convolve(n, n, channels, 3, in, weights, bias, out));
#endif
}
