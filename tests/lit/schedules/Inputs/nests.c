// Nests for the schedules of this folder. The tests name their lines.
#include <stdio.h>
#include <stdlib.h>
#define NEST __attribute__((noinline)) void
#define GRID(name) double name[restrict][n + 2]

NEST interchange(int n, GRID(a), GRID(b)) {
  for (int i = 0; i <= n; i++)
    for (int j = 0; j <= n; j++)
      a[i][j] = a[i + 1][j + 1] + b[i][j];
}

NEST reverse(int n, GRID(a), GRID(b)) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i][j] = a[i][j] * 0.5 + b[j][i];
}

NEST skew(int n, GRID(a), GRID(b)) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i][j] = a[i - 1][j + 1] * 0.5 + b[i][j];
}

NEST sweeps(int n, GRID(a), GRID(b)) {
  for (int t = 0; t < n; t++) {
    for (int i = 1; i < n; i++)
      b[0][i] = (a[t][i - 1] + a[t][i + 1]) * 0.5;
    for (int i = 1; i < n; i++)
      a[t][i] = b[0][i] + 1;
  }
}

NEST distribute(int n, GRID(a), GRID(b)) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++) {
      a[i][j] += b[i - 1][j];
      b[i][j] = a[i][j] * 0.25;
    }
}

NEST product(int n, GRID(a), GRID(b)) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += b[i][k] * b[k][j];
      a[i][j] = sum;
    }
}

NEST triangle(int n, GRID(a), GRID(b)) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < n; k++)
        a[i][j] += b[i][k] * b[k][j];
}

NEST outright(int n, GRID(a), GRID(b)) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++)
      a[i][j] = (a[i - 1][j] + a[i][j - 1]) * b[i][j];
}

int main(void) {
  void (*nests[])(int n, GRID(a), GRID(b)) = {interchange, reverse, skew, sweeps, distribute, product, triangle, outright};
  for (int nest = 0; nest < 8; nest++)
    for (int n = 0; n < 40; n += 1 + n) {
      int cells = (n + 2) * (n + 2);
      double *grids = malloc(2 * cells * sizeof *grids);
      for (int at = 0; at < 2 * cells; at++)
        grids[at] = at % 13 * 0.1 - 0.4;
      nests[nest](n, (void *)grids, (void *)(grids + cells));
      unsigned long hash = 0;
      for (size_t at = 0; at < 2 * cells * sizeof *grids; at++)
        hash = hash * 31 + ((unsigned char *)grids)[at];
      printf("%d %d %lx\n", nest, n, hash);
      free(grids);
    }
}
