// A solver sums its residual in every sweep, and returns the last.
#include "data.h"

KERNEL double relax(int sweeps, int h, int w, double *grid, double *next) {
  double residual = 0;
  for (int t = 0; t < sweeps; t++) {
    residual = 0;
    for (int y = 1; y < h - 1; y++)
      for (int x = 1; x < w - 1; x++) {
        double around = grid[(y - 1) * w + x] + grid[(y + 1) * w + x] + grid[y * w + x - 1] + grid[y * w + x + 1];
        double change = around * 0.25 - grid[y * w + x];
        residual += change * change;
        next[y * w + x] = grid[y * w + x] + 0.8 * change;
      }
    for (int y = 1; y < h - 1; y++)
      for (int x = 1; x < w - 1; x++) grid[y * w + x] = next[y * w + x];
  }
  return residual;
}

int main(void) {
  enum { CELLS = 4000, BYTES = CELLS * sizeof(double) };
  double *grid = filled(CELLS, 1), *next = filled(CELLS, 2);
  for (int sweeps = opaque(0); sweeps < 10; sweeps += 1 + sweeps / 2)
    for (int w = opaque(2); w < 200; w += 1 + w / 2) {
      double residual = relax(sweeps, opaque(3 + w % 17), w, grid, next);
      show(&residual, sizeof residual), show(grid, BYTES), show(next, BYTES);
    }
}
