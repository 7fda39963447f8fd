// A 3x3 convolution layer with padding, a bias and a ReLU: 128 filters over 64 planes of n by n, at every STRIDE-th pixel.
#include "bench.h"
#ifdef DNNL
#include "layer.h"
#endif

KERNEL void convolve(int planes, int height, int width, int filters, int window, int stride, int pad, const float *in,
                     const float *weights, const float *bias, float *out) {
  int rows = (height + 2 * pad - window) / stride + 1, columns = (width + 2 * pad - window) / stride + 1;
  for (int f = 0; f < filters; f++)
    for (int y = 0; y < rows; y++)
      for (int x = 0; x < columns; x++) {
        float sum = bias[f];
        for (int c = 0; c < planes; c++)
          for (int v = 0; v < window; v++)
            for (int u = 0; u < window; u++) {
              int row = y * stride + v - pad, column = x * stride + u - pad;
              if (row >= 0 && row < height && column >= 0 && column < width)
                sum += in[(c * height + row) * width + column] * weights[((f * planes + c) * window + v) * window + u];
            }
        out[(f * rows + y) * columns + x] = sum > 0 ? sum : 0;
      }
}

void benchmark(int n) {
  int planes = 64, filters = 128, m = (n - 1) / STRIDE + 1;
  float *in = (float *)floats(planes * n * n), *weights = (float *)floats(filters * planes * 9);
  float *bias = (float *)floats(filters), *out = (float *)floats(filters * m * m);
#ifdef DNNL
  using Tag = dnnl::memory::format_tag;
  Layer layer({{1, planes, n, n}, Tag::nchw, in}, {{filters, planes, 3, 3}, Tag::oihw, weights},
              {{filters}, Tag::a, bias}, {{1, filters, m, m}, Tag::nchw, out}, STRIDE, 1);
  MEASURE(layer.run());
#else
  MEASURE(convolve(planes, n, n, filters, 3, STRIDE, 1, in, weights, bias, out));
#endif
}
