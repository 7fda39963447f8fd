// A matrix product as the textbook has it. Prints a hash of the result, and its time on standard error.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void matmul(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 200;
  size_t cells = (size_t)n * n;
  double *a = calloc(cells, sizeof *a), *b = calloc(cells, sizeof *b), *c = calloc(cells, sizeof *c);
  if (n < 1 || n > 40000 || !a || !b || !c)
    return fprintf(stderr, "cannot multiply matrices of size %d\n", n), 1;
  for (size_t i = 0; i < cells; i++)
    a[i] = i % 17 / 7.0, b[i] = i % 23 / 9.0 - 1;

  clock_t start = clock();
  matmul(n, a, b, c);
  fprintf(stderr, "seconds=%.4f\n", (double)(clock() - start) / CLOCKS_PER_SEC);

  unsigned long long hash = 0;
  for (size_t i = 0; i < cells * sizeof *c; i++)
    hash = hash * 1000003 + ((unsigned char *)c)[i];
  printf("%016llx\n", hash);
  free(a), free(b), free(c);
  return 0;
}
