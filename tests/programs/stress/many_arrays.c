// 60 arrays in one nest, any of which may overlap any other.
#include "stress.h"

#define PARAMETER(k) , unsigned *a##k
#define UPDATE(k) a##k[i * n + j] = a##k[i * n + j] * k + source[i * n + j];
#define ARGUMENT(k) , pool + k * N * N

KERNEL void kernel(int n, const unsigned *source SIXTY(PARAMETER)) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      SIXTY(UPDATE)
    }
}

static void run(void) { kernel(N, pool SIXTY(ARGUMENT)); }
