// Usage: PROGRAM SIZE SECONDS. Prints the hash of all arrays after one call, and on stderr the best time of a call
// and the sum of all magnitudes, by which results that round differently can be compared.
#include "bench.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_ARRAYS = 16 };
enum type { DOUBLE, FLOAT, INT, BYTE };

// A round of calls lasts at least this long, which makes the cost of reading the clock negligible.
static const double SHORTEST_ROUND = 20e-6;

static struct array {
  enum type type;
  size_t count, bytes;
  void *data, *initial;
} arrays[MAX_ARRAYS];
static int array_count;
static double patience;
static int sides[3];

int side(int at) { return sides[at] > 0 ? sides[at] : sides[0]; }

static uint32_t next_random(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return state >> 32;
}

static double next_fraction(void) { return next_random() / 2147483647.5 - 1; }

static void *allocate(enum type type, size_t count, size_t width) {
  struct array array = {type, count, count * width, malloc(count * width), malloc(count * width)};
  if (array_count == MAX_ARRAYS || !array.data || !array.initial) {
    fprintf(stderr, "cannot allocate array %d, of %zu bytes\n", array_count, array.bytes);
    exit(1);
  }
  arrays[array_count++] = array;
  return array.data;
}

void *doubles(size_t count) {
  double *data = allocate(DOUBLE, count, sizeof *data);
  for (size_t i = 0; i < count; i++) data[i] = next_fraction();
  return data;
}

void *floats(size_t count) {
  float *data = allocate(FLOAT, count, sizeof *data);
  for (size_t i = 0; i < count; i++) data[i] = next_fraction();
  return data;
}

void *ints(size_t count, int limit) {
  int *data = allocate(INT, count, sizeof *data);
  for (size_t i = 0; i < count; i++) data[i] = 1 + next_random() % limit;
  return data;
}

void *bytes(size_t count) {
  uint8_t *data = allocate(BYTE, count, sizeof *data);
  for (size_t i = 0; i < count; i++) data[i] = next_random();
  return data;
}

void *positive_definite(int n) {
  double(*a)[n] = doubles((size_t)n * n);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) a[i][j] = a[j][i] /= n;
    a[i][i] = 1.25 + a[i][i] / 8;
  }
  return a;
}

static double element(const struct array *a, size_t i) {
  switch (a->type) {
  case DOUBLE: return ((double *)a->data)[i];
  case FLOAT: return ((float *)a->data)[i];
  case INT: return ((int *)a->data)[i];
  case BYTE: return ((uint8_t *)a->data)[i];
  }
  abort();
}

static void print_results(void) {
  uint64_t hash = 0xcbf29ce484222325u;
  double sum = 0;
  for (struct array *a = arrays; a < arrays + array_count; a++) {
    for (size_t i = 0; i < a->bytes; i++) hash = (hash ^ ((unsigned char *)a->data)[i]) * 0x100000001b3u;
    for (size_t i = 0; i < a->count; i++) sum += fabs(element(a, i));
  }
  printf("%016llx\n", (unsigned long long)hash);
  fprintf(stderr, "sum=%.12g\n", sum);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

long next_round(void) {
  static long round, calls = 1;
  static double first_start, start, best = INFINITY;
  double end = now();
  if (round == 1) {
    print_results();
    first_start = now() - (end - start);
  }
  if (round > 0) {
    best = fmin(best, (end - start) / calls);
    if (end - start < SHORTEST_ROUND) calls *= 2;
    if (end - first_start >= patience) {
      fprintf(stderr, "seconds=%.6g\n", best);
      return 0;
    }
  }
  for (struct array *a = arrays; a < arrays + array_count; a++)
    round == 0 ? memcpy(a->initial, a->data, a->bytes) : memcpy(a->data, a->initial, a->bytes);
  round++;
  start = now();
  return calls;
}

int main(int argc, char **argv) {
  if (argc != 3 || sscanf(argv[1], "%dx%dx%d", sides, sides + 1, sides + 2) < 1 || sides[0] < 1) {
    fprintf(stderr, "usage: %s SIZE SECONDS\n", argv[0]);
    return 2;
  }
  patience = atof(argv[2]);
  benchmark(sides[0]);
}
