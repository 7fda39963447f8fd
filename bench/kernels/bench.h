// A benchmark defines `benchmark`, which gets its arrays from here and calls its kernel under MEASURE.
// With -DBLAS it calls OpenBLAS instead, where that has the same operation, and with -DXSMM, -DDNNL or -DOPENCV
// libxsmm, oneDNN or OpenCV.
#include <stddef.h>
#ifdef BLAS
#include <cblas.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

void benchmark(int n);

// Of a size such as 4096x3x256, from 0. `n` is the first, and stands for those that are not given.
int side(int at);

// Arrays of arbitrary but fixed values. All of them are hashed after the first call, and restored between rounds.
void *doubles(size_t count);         // in -1..1
void *floats(size_t count);          // in -1..1
void *ints(size_t count, int limit); // in 1..limit
void *bytes(size_t count);           // of any value
void *positive_definite(int n);      // symmetric doubles with a dominant diagonal

// How many calls to time next; 0 when the measurement is over.
long next_round(void);

#ifdef __cplusplus
}
#endif

#define MEASURE(call)                                                                                                  \
  for (long calls_; (calls_ = next_round());)                                                                          \
    while (calls_--)                                                                                                   \
  call

// Hidden from its caller, so that sizes and pointers are known only at run time.
#define KERNEL __attribute__((noinline, weak))
