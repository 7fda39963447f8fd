// Ten functions with a nest each, or with -DTENFOLD a hundred.
#include "stress.h"

#ifdef TENFOLD
#define ALL(F) SIXTY(F) TEN(F, 7) TEN(F, 8) TEN(F, 9) TEN(F, 10)
#else
#define ALL(F) TEN(F, 1)
#endif

#define DEFINE(k)                                                                                                      \
  KERNEL void kernel##k(int n, unsigned *a, const unsigned *b) {                                                       \
    for (int j = 0; j < n; j++)                                                                                        \
      for (int i = 0; i < n; i++)                                                                                      \
        a[i * n + j] = a[i * n + j] * k + b[i * n + j];                                                                \
  }
#define CALL(k) kernel##k(N, pool, pool + k * N * N);

ALL(DEFINE)

static void run(void) { ALL(CALL) }
