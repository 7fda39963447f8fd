// Subscripts that the data gives. In some calls the table is what the nest writes.
#include "data.h"
#include <sys/mman.h>

enum { N = 27, CELLS = N * N };

KERNEL void coded(int n, const double *a, const unsigned char *codes, const double *table, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * table[codes[k * n + j]];
}

KERNEL void picked_rows(int n, const int *which, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += a[which[i] * n + k] * b[k * n + j];
}

KERNEL void clamped(int n, const double *a, const double *table, double *c) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      int at = a[i * n + j] * 50;
      c[i * n + j] = table[at < -9 ? -9 : at > 20 ? 20 : at];
    }
}

// An index is wild wherever the source does not use it.
KERNEL void only_if_valid(int n, const long *at, const double *restrict table, double *restrict c) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      if (at[i * n + j] >= 0) c[i * n + j] += table[at[i * n + j]];
}

// The far neighbour of the first and of the last cell does not exist.
KERNEL void upwind(int n, const double *wind, const double *c, double *flux) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) flux[i * n + j] = c[i * n + (wind[i * n + j] > 0 ? j - 1 : j + 2)] - c[i * n + j];
}

int main(void) {
  int n = opaque(N), which[N];
  unsigned char codes[CELLS];
  long at[CELLS];
  double *a = filled(CELLS, 1), *b = filled(CELLS, 2), *c = filled(3 * CELLS, 3) + CELLS;
  for (int i = 0; i < CELLS; i++) codes[i] = i * 37 % 200, which[i % N] = i * 5 % N, at[i] = i % 3 ? i / 2 : -(1L << 40);
  // The last cell that can be picked is just before the output, and then its first.
  for (int over = 0; over < opaque(2); over++) {
    coded(n, a, codes, c - 200 + over, c), show(c, sizeof *c * CELLS);
    picked_rows(n, which, c - CELLS + over, b, c), show(c, sizeof *c * CELLS);
    clamped(n, a, c - 21 + over, c), show(c, sizeof *c * CELLS);
    clamped(n, a, c + CELLS + 9 - over, c), show(c, sizeof *c * CELLS);
  }
  only_if_valid(n, at, b, c), show(c, sizeof *c * CELLS);

  enum { SPAN = 1 << 16 };
  char *pages = mmap(0, 3 * SPAN, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + SPAN, SPAN, PROT_READ | PROT_WRITE);
  a[0] = -1, a[CELLS - 2] = a[CELLS - 1] = 1;
  for (int end = 0; end < opaque(2); end++) {
    double *fenced = end ? (double *)(pages + 2 * SPAN) - CELLS : (double *)(pages + SPAN);
    for (int i = 0; i < CELLS; i++) fenced[i] = b[i];
    upwind(n, a, fenced, c), show(c, sizeof *c * CELLS);
  }
}
