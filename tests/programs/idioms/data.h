// Inputs and a hash of outputs, for the programs of this folder.
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline))

// Keeps a constant argument from the optimizer.
static inline int opaque(int value) {
  volatile int hidden = value;
  return hidden;
}

// No value is zero.
static inline double *filled(size_t count, unsigned seed) {
  double *cells = (double *)malloc(count * sizeof *cells);
  for (size_t i = 0; i < count; i++) {
    seed = seed * 1664525u + 1013904223u;
    cells[i] = ((seed >> 12) + 0.5) / (1 << 20) - 0.5;
  }
  return cells;
}

static inline void show(const void *data, size_t bytes) {
  unsigned long long hash = 0xcbf29ce484222325u;
  for (size_t i = 0; i < bytes; i++)
    hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3u;
  printf("%016llx\n", hash);
}
