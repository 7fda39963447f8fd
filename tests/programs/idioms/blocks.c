// Loops over blocks, which go only where the order of the results stays.
#include "data.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define BLOCKS(b) for (int b = 0; b < n; b += 16)
#define WITHIN(i, b) for (int i = b; i < MIN(b + 16, n); i++)

KERNEL void product(int n, const double *a, const double *b, double *c) {
  BLOCKS(ii) BLOCKS(jj) BLOCKS(kk) WITHIN(i, ii) WITHIN(k, kk) WITHIN(j, jj) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

// Each cell sums over j and k, in an order that the blocks decide.
KERNEL void summed_by_blocks(int n, const double *a, const double *b, double *c) {
  BLOCKS(kk) for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) WITHIN(k, kk) c[i] += a[i * n + k] * b[k * n + j];
}

// Unrolled and jammed through an array whose size is no constant expression.
KERNEL void jammed(int n, const double *a, const double *b, double *c) {
  const int together = 4;
  for (int first = 0; first < n; first += together)
    for (int j = 0; j < n; j++) {
      double sum[together];
      for (int s = 0; s < together; s++) sum[s] = 0;
      for (int k = 0; k < n; k++)
        for (int s = 0; s < together; s++) sum[s] += a[(first + s) * n + k] * b[j * n + k];
      for (int s = 0; s < together; s++) c[(first + s) * n + j] = sum[s];
    }
}

int main(void) {
  enum { CELLS = 60 * 60 };
  double *a = filled(CELLS, 1), *b = filled(CELLS, 2), *c = filled(CELLS, 3);
  for (int n = opaque(1); n < 56; n += 9) {
    product(n, a, b, c), summed_by_blocks(n, a, b, c), show(c, sizeof *c * CELLS);
    jammed(n, a, b, c), show(c, sizeof *c * CELLS);
  }
}
