// Clamped and mirrored borders, interleaved channels, terms of the column alone and narrow sums, down to one pixel.
#include "data.h"
#include <math.h>
#include <stdint.h>

static inline int clamp(int v, int n) { return v < 0 ? 0 : v >= n ? n - 1 : v; }

KERNEL void blur_rgba(int h, int w, int radius, const uint8_t *taps, const uint8_t *in, uint16_t *out) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      for (int c = 0; c < 4; c++) {
        int sum = 0;
        for (int k = -radius; k <= radius; k++) sum += taps[k + radius] * in[(y * w + clamp(x + k, w)) * 4 + c];
        out[(y * w + x) * 4 + c] = sum;
      }
}

KERNEL void laplacian(int h, int w, const double *in, double *out) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      out[y * w + x] = in[clamp(y - 1, h) * w + x] + in[clamp(y + 1, h) * w + x] + in[y * w + clamp(x - 2, w)] +
                       in[y * w + clamp(x - 1, w)] + in[y * w + clamp(x + 1, w)] + in[y * w + clamp(x + 2, w)] -
                       6 * in[y * w + x];
}

KERNEL void mirrored(int h, int w, int radius, const double *taps, const double *in, double *out) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      double sum = 0;
      for (int k = -radius; k <= radius; k++) {
        int at = x + k;
        sum += taps[k + radius] * in[y * w + (at < 0 ? -at - 1 : at >= w ? 2 * w - at - 1 : at)];
      }
      out[y * w + x] = sum;
    }
}

KERNEL void balance(int h, int w, float red, float green, float blue, const uint8_t *in, float *out) {
  const float gain[3] = {red, green, blue};
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      for (int c = 0; c < 3; c++) out[(y * w + x) * 3 + c] = in[(y * w + x) * 3 + c] * gain[c];
}

KERNEL void windowed(int h, int w, double step, const double *in, double *out) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) out[y * w + x] = in[y * w + x] * (0.54 - 0.46 * cos(x * step));
}

KERNEL void box(int h, int w, const uint8_t *in, uint8_t *out) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      int sum = 0;
      for (int dy = 0; dy < 16; dy++)
        for (int dx = 0; dx < 16; dx++) sum += in[(y + dy) * (w + 15) + x + dx];
      out[y * w + x] = sum / 256;
    }
}

// One more row, and the sum no longer fits 16 bits.
KERNEL void larger_box(int h, int w, const uint8_t *in, uint8_t *out) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      int sum = 0;
      for (int dy = 0; dy < 17; dy++)
        for (int dx = 0; dx < 16; dx++) sum += in[(y + dy) * (w + 15) + x + dx];
      out[y * w + x] = sum / 272;
    }
}

// Column by column, with all channels summed in one loop.
KERNEL void down_columns(int h, int w, int radius, const uint8_t *in, float *out) {
  for (int x = 0; x < w; x++)
    for (int y = 0; y < h; y++) {
      int r = 0, g = 0, b = 0;
      for (int d = -radius; d <= radius; d++) {
        const uint8_t *pixel = &in[(clamp(y + d, h) * w + x) * 3];
        r += pixel[0], g += pixel[1], b += pixel[2];
      }
      float *pixel = &out[(y * w + x) * 3];
      pixel[0] = r * 0.25f, pixel[1] = g * 0.5f, pixel[2] = b * 0.125f;
    }
}

int main(void) {
  enum { CELLS = 6000, BYTES = CELLS * sizeof(double) };
  double *in = filled(CELLS, 1), *taps = filled(9, 2), *out = filled(CELLS, 3);
  uint8_t *bright = (uint8_t *)filled(CELLS, 4);
  for (int i = 0; i < BYTES; i++) bright[i] |= 0xf8;
  for (int h = opaque(1); h < 20; h *= 3)
    for (int w = opaque(1); w < 200; w += w + w % 2) {
      int radius = opaque((h + w) % 5);
      blur_rgba(h, w, radius, (uint8_t *)taps, (uint8_t *)in, (uint16_t *)out), show(out, BYTES);
      laplacian(h, w, in, out), show(out, BYTES);
      mirrored(h, w, radius < w ? radius : w, taps, in, out), show(out, BYTES);
      balance(h, w, taps[0], taps[1], taps[2], (uint8_t *)in, (float *)out), show(out, BYTES);
      windowed(h, w, taps[3], in, out), show(out, BYTES);
      box(h, w, bright, (uint8_t *)out), show(out, BYTES);
      down_columns(h, w, radius, (uint8_t *)in, (float *)out), show(out, BYTES);
      larger_box(h, w, bright, (uint8_t *)out), show(out, BYTES);
    }
}
