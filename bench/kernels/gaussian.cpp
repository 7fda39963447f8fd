// A separable blur of 7 taps in fixed point, with clamped borders, on an 8-bit RGB image that is n pixels wide.
#include "bench.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#ifdef OPENCV
#include <opencv2/imgproc.hpp>

// Without a deviation, OpenCV takes the same taps.
KERNEL void blur(int width, int height, int radius, const uint8_t *, const uint8_t *in, uint16_t *, uint8_t *out) {
  cv::setNumThreads(0);
  cv::Mat from(height, width, CV_8UC3, (void *)in), to(height, width, CV_8UC3, out);
  cv::GaussianBlur(from, to, {2 * radius + 1, 2 * radius + 1}, 0, 0, cv::BORDER_REPLICATE);
}
#else
static int within(int at, int size) { return at < 0 ? 0 : at > size - 1 ? size - 1 : at; }

KERNEL void blur(int width, int height, int radius, const uint8_t *taps, const uint8_t *in, uint16_t *rows, uint8_t *out) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      for (int c = 0; c < 3; c++) {
        int sum = 0;
        for (int k = -radius; k <= radius; k++) sum += taps[k + radius] * in[(y * width + within(x + k, width)) * 3 + c];
        rows[(y * width + x) * 3 + c] = sum;
      }
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      for (int c = 0; c < 3; c++) {
        int sum = 0;
        for (int k = -radius; k <= radius; k++) sum += taps[k + radius] * rows[(within(y + k, height) * width + x) * 3 + c];
        out[(y * width + x) * 3 + c] = (sum + 32768) >> 16;
      }
}
#endif

void benchmark(int width) {
  static const uint8_t taps[] = {8, 28, 56, 72, 56, 28, 8};
  int height = std::max(width * 9 / 16, 1), cells = width * height * 3;
  uint8_t *in = (uint8_t *)bytes(cells), *out = (uint8_t *)bytes(cells);
  std::vector<uint16_t> rows(cells);
  MEASURE(blur(width, height, 3, taps, in, rows.data(), out));
}
