// C += A B, where C is m by n and each sum has k terms. T is the element type.
#include "bench.h"

#ifdef XSMM
// libxsmm has a parameter of that name.
#pragma push_macro("T")
#undef T
#include <libxsmm.h>
#pragma pop_macro("T")
#include <stdlib.h>

// Made at the first call. libxsmm's matrices are stored by columns, so the operands change places.
KERNEL void product(int m, int n, int k, const T *a, const T *b, T *c) {
  static void (*made)(const T *, const T *, T *, ...);
  if (!made)
    made = _Generic(*c, float: libxsmm_smmdispatch, double: libxsmm_dmmdispatch)(
        n, m, k, NULL, NULL, NULL, NULL, NULL, NULL, &(int){LIBXSMM_GEMM_PREFETCH_NONE});
  if (!made) exit(1);
  made(b, a, c);
}
#elif defined(BLAS)
KERNEL void product(int m, int n, int k, const T *a, const T *b, T *c) {
  _Generic(*c, float: cblas_sgemm, double: cblas_dgemm)(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b,
                                                        n, 1, c, n);
}
#else
KERNEL void product(int m, int n, int k, const T *a, const T *b, T *c) {
  for (int i = 0; i < m; i++)
    for (int p = 0; p < k; p++)
      for (int j = 0; j < n; j++)
        c[i * n + j] += a[i * k + p] * b[p * n + j];
}
#endif

void benchmark(int m) {
  void *(*matrix)(size_t) = _Generic((T)0, float: floats, double: doubles);
  int n = side(1), k = side(2);
  T *a = matrix(m * k), *b = matrix(k * n), *c = matrix(m * n);
  MEASURE(product(m, n, k, a, b, c));
}
