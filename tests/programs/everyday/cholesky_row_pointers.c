// Cholesky factorization in place, on a table of separately allocated rows.
#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline))
void factorize(double **a, int n, int capacity) {
  for (int j = 0; j < n; j++) { // fast path
    double diagonal = a[j][j];
    for (int k = 0; k < j; k++) diagonal -= a[j][k] * a[j][k];
    a[j][j] = sqrt(diagonal);
    for (int i = j + 1; i < n; i++) {
      assert(i < capacity);
      double s = a[i][j];
      for (int k = 0; k < j; k++) s -= a[i][k] * a[j][k];
      a[i][j] = s / a[j][j];
    }
  }
}

static uint64_t fnv(uint64_t h, const void *data, size_t bytes) {
  const unsigned char *p = data;
  for (size_t i = 0; i < bytes; i++) h = (h ^ p[i]) * 0x100000001b3u;
  return h;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 1200;
  double **a = malloc(n * sizeof *a);
  for (int i = 0; i < n; i++) {
    a[i] = malloc(n * sizeof **a);
    for (int j = 0; j < n; j++) a[i][j] = i == j ? n : (i * j % 17) / 19.0;
  }
  clock_t start = clock();
  factorize(a, n, n);
  fprintf(stderr, "seconds=%.4f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  uint64_t h = 0xcbf29ce484222325u;
  for (int i = 0; i < n; i++) h = fnv(h, a[i], n * sizeof **a), free(a[i]);
  printf("%016llx\n", (unsigned long long)h);
  free(a);
  return 0;
}
