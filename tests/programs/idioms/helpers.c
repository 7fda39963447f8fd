// Routines for one line that LLVM does not inline, before and after their callers in the module.
#include "data.h"

#define FILTER(first, more, step)                                                                                      \
  for (int i = first; more; step) {                                                                                    \
    double y = 0.3 * p[i * stride] + 0.5 * y1 + 0.1 * y2;                                                              \
    p[i * stride] = y, y2 = y1, y1 = y;                                                                                \
  }
#define LINE                                                                                                           \
  double y1 = p[0], y2 = y1;                                                                                           \
  FILTER(0, i < count, i++) FILTER(count - 1, i >= 0, i--) FILTER(0, i < count, i++)                                   \
  for (int i = 0; i < count; i++) p[i * stride] *= weights[i];

void earlier_line(double *p, int count, long stride, const double *weights) { LINE }
void later_line(double *p, int count, long stride, const double *weights);

KERNEL void after_its_helper(double *image, int width, int height, const double *weights) {
  for (int x = 0; x < width; x++) earlier_line(image + x, height, width, weights);
}

KERNEL void before_its_helper(double *image, int width, int height, const double *weights) {
  for (int x = 0; x < width; x++) later_line(image + x, height, width, weights);
}

// Nothing comes of the helper here, and the call is put back.
KERNEL void scattered_lines(double *image, int width, int height, const double *weights) {
  for (int x = 0; x < 5; x++) later_line(image + x * x, height, width, weights);
}

void later_line(double *p, int count, long stride, const double *weights) { LINE }

int main(void) {
  enum { W = 37, H = 21 };
  double *image = filled(W * H, 1), *weights = filled(H, 2);
  for (int overlap = 0; overlap < opaque(2); overlap++) {
    after_its_helper(image, opaque(W), opaque(H), overlap ? image + 3 : weights), show(image, sizeof *image * W * H);
    before_its_helper(image, opaque(W), opaque(H), overlap ? image + 3 : weights), show(image, sizeof *image * W * H);
  }
  scattered_lines(image, opaque(W), opaque(H), weights), show(image, sizeof *image * W * H);
}
