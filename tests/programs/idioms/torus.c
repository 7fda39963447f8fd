// Neighbours that wrap around in two dimensions, on boards down to one cell.
#include "data.h"

KERNEL void neighbours(int h, int w, const double *a, double *b) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      int up = (y + h - 1) % h, down = (y + 1) % h, left = (x + w - 1) % w, right = (x + 1) % w;
      b[y * w + x] += a[up * w + left] - a[up * w + right] + 2 * a[down * w + left] + a[down * w + x];
    }
}

// Jump threading gives each arm of the flag its own test for the end of the outer loop.
KERNEL void solve_upward(int n, int divides, const double *a, double *b) {
  for (int i = n; i > 0 && i--;) {
    if (divides == 131)
      for (int j = 0; j < n; j++) b[i * n + j] /= a[i * n + i] + 2;
    for (int k = 0; k < i; k++)
      for (int j = 0; j < n; j++) b[k * n + j] -= a[k * n + i] * b[i * n + j];
  }
}

int main(void) {
  enum { CELLS = 400 };
  double *a = filled(CELLS, 1), *b = filled(CELLS, 2);
  for (int h = opaque(1); h < 20; h += h)
    for (int w = opaque(1); w < 25; w += w + w % 2) neighbours(h, w, a, b), show(b, sizeof *b * CELLS);
  for (int n = opaque(1); n < 20; n += 9) solve_upward(n, opaque(130 + n % 2), a, b), show(b, sizeof *b * CELLS);
}
