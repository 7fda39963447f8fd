// C += op(A) op(B). T is the element type; X, Y and Z are the loops from the outside in; TA and TB transpose.
#include "bench.h"

KERNEL void product(int n, const T *a, const T *b, T *c) {
#ifdef BLAS
  _Generic(*c, float: cblas_sgemm, double: cblas_dgemm)(CblasRowMajor, TA ? CblasTrans : CblasNoTrans,
                                                        TB ? CblasTrans : CblasNoTrans, n, n, n, 1, a, n, b, n, 1, c, n);
#else
  for (int X = 0; X < n; X++)
    for (int Y = 0; Y < n; Y++)
      for (int Z = 0; Z < n; Z++)
        c[i * n + j] += a[TA ? k * n + i : i * n + k] * b[TB ? j * n + k : k * n + j];
#endif
}

void benchmark(int n) {
  void *(*matrix)(size_t) = _Generic((T)0, float: floats, double: doubles);
  T *a = matrix(n * n), *b = matrix(n * n), *c = matrix(n * n);
  MEASURE(product(n, a, b, c));
}
