// Enlarges an 8-bit RGB image by half, to a width of n pixels, by bilinear interpolation.
#include "bench.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#ifdef OPENCV
#include <opencv2/imgproc.hpp>

KERNEL void resize(const uint8_t *in, int in_width, int in_height, uint8_t *out, int width, int height) {
  cv::setNumThreads(0);
  cv::Mat from(in_height, in_width, CV_8UC3, (void *)in), to(height, width, CV_8UC3, out);
  cv::resize(from, to, to.size(), 0, 0, cv::INTER_LINEAR);
}
#else
KERNEL void resize(const uint8_t *in, int in_width, int in_height, uint8_t *out, int width, int height) {
  float across = (float)in_width / width, down = (float)in_height / height;
  for (int y = 0; y < height; y++) {
    float row = fmaxf((y + 0.5f) * down - 0.5f, 0);
    int top = (int)row, bottom = std::min(top + 1, in_height - 1);
    for (int x = 0; x < width; x++) {
      float column = fmaxf((x + 0.5f) * across - 0.5f, 0);
      int left = (int)column, right = std::min(left + 1, in_width - 1);
      float u = column - left, v = row - top;
      for (int c = 0; c < 3; c++) {
        float above = in[(top * in_width + left) * 3 + c] * (1 - u) + in[(top * in_width + right) * 3 + c] * u;
        float below = in[(bottom * in_width + left) * 3 + c] * (1 - u) + in[(bottom * in_width + right) * 3 + c] * u;
        out[(y * width + x) * 3 + c] = (uint8_t)(above * (1 - v) + below * v + 0.5f);
      }
    }
  }
}
#endif

void benchmark(int width) {
  int height = std::max(width * 9 / 16, 1), in_width = std::max(width * 2 / 3, 1), in_height = std::max(height * 2 / 3, 1);
  uint8_t *in = (uint8_t *)bytes(in_width * in_height * 3), *out = (uint8_t *)bytes(width * height * 3);
  MEASURE(resize(in, in_width, in_height, out, width, height));
}
