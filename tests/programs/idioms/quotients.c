// Counters that are divided by sizes, with groups that are whole and groups that are not.
#include "data.h"

KERNEL void groups(int n, int outputs, int each, const double *in, const double *taps, double *out) {
  for (int t = 0; t < n; t++)
    for (int o = 0; o < outputs; o++) {
      double sum = 0;
      for (int c = 0; c < n; c++) sum += in[t * n + o / each + c] * taps[o * n + c];
      out[t * outputs + o] = sum;
    }
}

KERNEL long flattened(int cells, int width, int depth, const double *a, const double *b, double *c) {
  long at = 0;
  for (int i = 0; i < cells; i++, at += 3)
    for (int k = 0; k < depth; k++) c[i] += a[i / width * depth + k] * b[k * width + i % width];
  return at;
}

KERNEL void collapsed(int batches, int times, int n, const double *a, const double *b, double *c) {
#pragma omp parallel for collapse(2)
  for (int s = 0; s < batches; s++)
    for (int t = 0; t < times; t++)
      for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++) (c + s * times * n + t * n)[j] += (a + s * times * n + t * n)[k] * b[k * n + j];
}

int main(void) {
  enum { CELLS = 2000 };
  double *a = filled(CELLS, 1), *b = filled(CELLS, 2), *c = filled(CELLS, 3);
  for (int size = opaque(1); size < 14; size++) {
    groups(opaque(17), opaque(24), size, a, b, c), show(c, sizeof *c * CELLS);
    printf("%ld\n", flattened(opaque(120), size, opaque(9), a, b, c)), show(c, sizeof *c * CELLS);
    collapsed(opaque(4), size, opaque(21), a, b, c), show(c, sizeof *c * CELLS);
  }
}
