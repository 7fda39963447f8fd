// Planes and rows that take turns, over odd and even numbers of steps.
#include "data.h"

#define SWEEP(to, from)                                                                                                \
  for (int y = 1; y < n - 1; y++)                                                                                      \
    for (int x = 1; x < n - 1; x++) p[to][y][x] += 0.3 * (p[from][y - 1][x] - p[from][y][x + 1]);

KERNEL void by_parity(int n, int steps, double p[][n][n]) {
  for (int t = 0; t < steps; t++) SWEEP((t + 1) % 2, t & 1)
}

KERNEL int toggled(int n, int steps, double p[][n][n]) {
  int now = 1;
  for (int t = 0; t < steps; t++) {
    SWEEP(1 - now, now)
    now = 1 - now;
  }
  return now;
}

KERNEL int three_in_turn(int n, int steps, double p[][n][n]) {
  int old = 0, now = 1, next = 2;
  for (int t = 0; t < steps; t++) {
    SWEEP(next, old)
    int spare = old;
    old = now, now = next, next = spare;
  }
  return now;
}

int main(void) {
  enum { N = 19, CELLS = 3 * N * N };
  double *p = filled(CELLS, 1);
  for (int steps = opaque(0); steps < 8; steps++) {
    by_parity(opaque(N), steps, (void *)p);
    printf("%d\n", toggled(opaque(N), steps, (void *)p));
    printf("%d\n", three_in_turn(opaque(N), steps, (void *)p));
    show(p, sizeof *p * CELLS);
  }
}
