// Values that LLVM loads ahead of a nest or keeps in memory, and the stores that may reach them.
#include "data.h"

KERNEL void carried_rows(double **g, int n, int sweeps) {
  for (int s = 0; s < sweeps; s++)
    for (int i = 1; i < n - 1; i++) {
      double *above = g[i - 1], *here = g[i], *below = g[i + 1];
      for (int j = 1; j < n - 1; j++) here[j] += 0.25 * (above[j] + below[j] + here[j - 1] + here[j + 1]) - here[j];
    }
}

// The table no longer holds the row with which the nest starts.
KERNEL void replaced_row(double **g, double **entry, double *other, int n) {
  double *above = g[0];
  *entry = other;
  for (int i = 1; i < n; i++) {
    double *here = g[i];
    for (int j = 0; j < n; j++) here[j] += above[j];
    above = here;
  }
}

KERNEL void leapfrog(int n, int steps, double *restrict volts, double *restrict amps) {
  for (int t = 0; t < steps; t++) {
    for (int x = 1; x < n; x++) volts[x] -= 0.4 * (amps[x] - amps[x - 1]);
    for (int x = 0; x < n - 1; x++) amps[x] -= 0.6 * (volts[x + 1] - volts[x]);
  }
}

// The first cell changes after it was loaded.
KERNEL void stale_start(int n, int steps, double *a, double *b, double *changed) {
  double first = a[0];
  *changed = 7;
  for (int t = 0; t < steps; t++) {
    double last = first;
    for (int x = 1; x < n; x++) {
      double next = a[x];
      b[x] += next - last, last = next;
    }
  }
}

// Counters in memory, as OpenMP shares them.
KERNEL void shared_counters(const int *n, int *j, int *k, const double *a, const double *b, double *c, int rows) {
  for (int i = 0; i < rows; i++)
    for (*k = 0; *k < *n; ++*k)
      for (*j = 0; *j < *n; ++*j) c[i * *n + *j] += a[i * *n + *k] * b[*k * *n + *j];
}

int main(void) {
  enum { N = 40, CELLS = N * N };
  double *a = filled(CELLS, 1), *b = filled(CELLS, 2), *c = filled(CELLS, 3), *rows[N];
  int n = opaque(N), j = -1, k = -1;
  for (int i = 0; i < N; i++) rows[i] = c + i * 7 % N * N;
  carried_rows(rows, n, opaque(3));
  replaced_row(rows, rows + opaque(0), a, n), show(c, sizeof *c * CELLS);
  rows[1] = rows[2];
  carried_rows(rows, n, opaque(2)), show(c, sizeof *c * CELLS);
  leapfrog(n * n, opaque(5), a, b), show(a, sizeof *a * CELLS);
  stale_start(n, opaque(4), a, b, a + opaque(0)), show(b, sizeof *b * CELLS);
  shared_counters(&n, &j, &k, a, b, c, opaque(N)), printf("%d %d\n", j, k);
  shared_counters(&n, &j, &j + opaque(0), a, b, c, opaque(N - 2)), printf("%d\n", j);
  show(c, sizeof *c * CELLS);
}
