// Windows whose steps are known only at run time, and positions that are computed in floating point.
#include "data.h"
#include <math.h>

enum { N = 23, FILTERS = 19, CELLS = FILTERS * N * N };

KERNEL void strided(int n, int filters, int window, int stride, int dilation, int pad, const double *in,
                    const double *weights, double *out) {
  int m = (n + 2 * pad - (window - 1) * dilation - 1) / stride + 1;
  for (int f = 0; f < filters; f++)
    for (int y = 0; y < m; y++)
      for (int x = 0; x < m; x++) {
        double sum = 0;
        for (int v = 0; v < window; v++)
          for (int u = 0; u < window; u++) {
            int row = y * stride + v * dilation - pad, column = x * stride + u * dilation - pad;
            if (row >= 0 && row < n && column >= 0 && column < n)
              sum += in[row * n + column] * weights[(f * window + v) * window + u];
          }
        out[(f * m + y) * m + x] = sum;
      }
}

KERNEL void sampled(int rows, int width, float start, float step, const double *in, double *out) {
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < width; x++) {
      float place = fmaxf(start + x * step, 0);
      out[y * width + x] += in[(int)place] * (place - (int)place);
    }
}

// The nearest centre is found ahead. In one call, the row that a point is then added to is a centre.
KERNEL void clustered(int n, int k, int depth, const double *points, const double *centres, double **totals) {
  for (int i = 0; i < n; i++) {
    int nearest = 0;
    double least = 1e9;
    for (int c = 0; c < k; c++) {
      double distance = 0;
      for (int d = 0; d < depth; d++) distance += fabs(points[i * depth + d] - centres[c * depth + d]);
      if (distance < least) least = distance, nearest = c;
    }
    for (int d = 0; d < depth; d++) totals[nearest][d] += points[i * depth + d];
  }
}

int main(void) {
  int n = opaque(N);
  double *in = filled(CELLS, 1), *weights = filled(CELLS, 2), *out = filled(3 * CELLS, 3) + CELLS;
  for (int stride = 1; stride <= opaque(3); stride++)
    for (int dilation = 1; dilation <= opaque(2); dilation++)
      strided(n, opaque(FILTERS), opaque(3), stride, dilation, opaque(1), in, weights, out), show(out, sizeof *out * CELLS);

  // The last cell that is sampled, in either direction, is just before the output, and then its first.
  for (int over = 0; over < opaque(2); over++) {
    sampled(n, n, opaque(0), opaque(3) / 4.0f, out - 17 + over, out), show(out, sizeof *out * CELLS);
    sampled(n, n, opaque(33) / 2.0f, opaque(-3) / 4.0f, out - 17 + over, out), show(out, sizeof *out * CELLS);
  }

  for (int over = 0; over < opaque(2); over++) {
    double *totals[5];
    for (int c = 0; c < 5; c++) totals[c] = out + c * N;
    totals[2] = weights + 100 - N + over;
    clustered(opaque(200), opaque(5), n, in, weights + 100, totals), show(out, sizeof *out * CELLS);
    show(weights, sizeof *weights * CELLS);
  }
}
