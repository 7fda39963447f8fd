// Memory that is born in a nest. It is a temporary only if it also dies in its iteration.
#include "data.h"

#define COLUMN_WORK(line)                                                                                              \
  for (int i = 0; i < n; i++) line[i] += a[i * n + j];                                                                 \
  for (int i = 0; i < n; i++) a[i * n + j] = line[i] - 0.5 * line[n - 1 - i];

KERNEL void variable_length(int n, double *a) {
  for (int j = 0; j < n; j++) {
    double line[n];
    for (int i = 0; i < n; i++) line[i] = i;
    COLUMN_WORK(line)
  }
}

KERNEL void on_the_heap(int n, double *a) {
  for (int j = 0; j < n; j++) {
    double *line = calloc(n, sizeof *line);
    if (!line) abort();
    COLUMN_WORK(line)
    free(line);
  }
}

KERNEL double *outlives(int n, double *a) {
  double *line = NULL;
  for (int j = 0; j < n; j++) {
    free(line);
    line = calloc(n, sizeof *line);
    COLUMN_WORK(line)
  }
  return line;
}

int main(void) {
  enum { N = 33 };
  double *a = filled(N * N, 1);
  for (int n = opaque(1); n <= N; n += 16) {
    variable_length(n, a), on_the_heap(n, a), show(a, sizeof *a * N * N);
    show(outlives(n, a), sizeof *a * n);
  }
}
