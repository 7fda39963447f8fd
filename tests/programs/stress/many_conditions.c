// 16 conditions on parameters and counters in one nest, which cut its domain into up to 65536 pieces.
#include "stress.h"

#define SIXTEEN(F) TEN(F, 1) F(20) F(21) F(22) F(23) F(24) F(25)
#define PARAMETER(k) , int p##k
#define UPDATE(k)                                                                                                      \
  if (i * (k % 3) + j * (k % 4 - 1) != p##k && i + j < p##k * 2)                                                       \
    a[i][j] = a[i - 1][j] * k + a[i][j];
#define ARGUMENT(k) , k

KERNEL void kernel(int n, unsigned a[n][n] SIXTEEN(PARAMETER)) {
  for (int j = 0; j < n; j++)
    for (int i = 1; i < n; i++) {
      SIXTEEN(UPDATE)
    }
}

static void run(void) { kernel(N, (void *)pool SIXTEEN(ARGUMENT)); }
