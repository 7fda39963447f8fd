// The product of unsigned bytes and signed ones, summed in 32 bits, as in a quantized dense layer.
#include "bench.h"

#include <stdint.h>

#ifdef DNNL
#include <dnnl.h>

KERNEL void product(int m, int n, int k, const uint8_t *a, const int8_t *b, int32_t *c) {
  dnnl_gemm_u8s8s32('N', 'N', 'F', m, n, k, 1, a, k, 0, b, n, 0, 0, c, n, &(int32_t){0});
}
#else
KERNEL void product(int m, int n, int k, const uint8_t *a, const int8_t *b, int32_t *c) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      int32_t sum = 0;
      for (int p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
      c[i * n + j] = sum;
    }
}
#endif

void benchmark(int m) {
  int n = m + 64, k = m + 192;
  void *a = bytes(m * k), *b = bytes(k * n), *c = ints(m * n, 1);
  MEASURE(product(m, n, k, a, b, c));
}
