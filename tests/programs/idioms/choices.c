// Loads whose address the data picks. The cell that is not picked may not exist.
#include "data.h"
#include <sys/mman.h>

typedef struct { double wetting, drying, water; } Column;

KERNEL void fields(Column *soil, const double *rain, int columns, int hours) {
  for (int c = 0; c < columns; c++)
    for (int h = 0; h < hours; h++) {
      double gap = rain[h] - soil[c].water;
      soil[c].water += gap * (gap > 0 ? soil[c].wetting : soil[c].drying);
    }
}

KERNEL void neighbours(int n, const double *u, const double *wind, double *out) {
  for (int j = 1; j < n - 1; j++)
    for (int i = 0; i < n; i++) {
      const double *at = u + i * n + j;
      out[i * n + j] = at[-1] + at[1] - 2 * at[wind[i * n + j] > 0 ? -1 : 0];
    }
}

KERNEL void past_the_end(int n, const double *u, const double *wind, double *out) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) out[i * n + j] = u[i * n + j + (wind[i * n + j] > 0)];
}

int main(void) {
  enum { N = 32, CELLS = N * N, BYTES = CELLS * sizeof(double), ROOM = 1 << 16 };
  double *a = filled(CELLS, 1), *wind = filled(CELLS, 2), *out = filled(CELLS, 3);
  char *pages = mmap(NULL, 2 * ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  double *last = (double *)(pages + ROOM - BYTES);
  mprotect(pages + ROOM, ROOM, PROT_NONE);
  fields((Column *)a, wind, opaque(50), opaque(20)), show(a, BYTES);
  neighbours(opaque(N), a, wind, out), show(out, BYTES);
  wind[CELLS - 1] = -1, last[5] = 3;
  past_the_end(opaque(N), last, wind, out), show(out, BYTES);
}
