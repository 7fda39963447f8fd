// Eliminations that search for their pivots. Some matrices are singular, so that the nest is left half way.
#include "data.h"
#include <math.h>

KERNEL int flat(int rows, int columns, int stride, double *a, int *order) {
  for (int p = 0; p < rows && p < columns; p++) {
    int top = p;
    for (int r = p + 1; r < rows; r++)
      if (fabs(a[r * stride + p]) > fabs(a[top * stride + p])) top = r;
    if (a[top * stride + p] == 0) return p;
    if (top != p) {
      for (int c = 0; c < columns; c++) {
        double kept = a[p * stride + c];
        a[p * stride + c] = a[top * stride + c], a[top * stride + c] = kept;
      }
      int kept = order[p];
      order[p] = order[top], order[top] = kept;
    }
    for (int r = p + 1; r < rows; r++) {
      double factor = a[r * stride + p] /= a[p * stride + p];
      for (int c = p + 1; c < columns; c++) a[r * stride + c] -= factor * a[p * stride + c];
    }
  }
  return -1;
}

KERNEL int by_pointers(int n, double **a, int *order) {
  for (int p = 0; p < n; p++) {
    int top = p;
    double most = fabs(a[p][p]);
    for (int r = p + 1; r < n; r++)
      if (fabs(a[r][p]) > most) top = r, most = fabs(a[r][p]);
    order[p] = top;
    if (most == 0) return p;
    if (top != p) {
      double *kept = a[p];
      a[p] = a[top], a[top] = kept;
    }
    for (int r = p + 1; r < n; r++) a[r][p] /= a[p][p];
    for (int r = p + 1; r < n; r++)
      for (int c = p + 1; c < n; c++) a[r][c] -= a[r][p] * a[p][c];
  }
  return -1;
}

KERNEL void by_columns(int n, float a[n][n]) {
  for (int p = 0; p < n - 1; p++) {
    int top = p;
    for (int r = p + 1; r < n; r++)
      if (fabsf(a[p][r]) > fabsf(a[p][top])) top = r;
    for (int c = 0; c < n; c++) {
      float kept = a[c][p];
      a[c][p] = a[c][top], a[c][top] = kept;
    }
    for (int r = p + 1; r < n; r++) a[p][r] /= a[p][p];
    for (int c = p + 1; c < n; c++)
      for (int r = p + 1; r < n; r++) a[c][r] -= a[p][r] * a[c][p];
  }
}

// The multipliers stay behind, so no update may wait.
KERNEL void partial_exchange(int n, double *a) {
  for (int p = 0; p < n; p++) {
    int top = p;
    for (int r = p + 1; r < n; r++)
      if (fabs(a[r * n + p]) > fabs(a[top * n + p])) top = r;
    for (int c = p; c < n; c++) {
      double kept = a[p * n + c];
      a[p * n + c] = a[top * n + c], a[top * n + c] = kept;
    }
    for (int r = p + 1; r < n; r++) a[r * n + p] /= a[p * n + p];
    for (int r = p + 1; r < n; r++)
      for (int c = p + 1; c < n; c++) a[r * n + c] -= a[r * n + p] * a[p * n + c];
  }
}

// The search looks at a whole row, which has to be up to date.
KERNEL void scaled_search(int n, double *a) {
  for (int p = 0; p < n; p++) {
    int top = p;
    for (int r = p + 1; r < n; r++)
      if (fabs(a[r * n + p] / a[r * n + n - 1]) > fabs(a[top * n + p] / a[top * n + n - 1])) top = r;
    for (int c = 0; c < n; c++) {
      double kept = a[p * n + c];
      a[p * n + c] = a[top * n + c], a[top * n + c] = kept;
    }
    for (int r = p + 1; r < n; r++) a[r * n + p] /= a[p * n + p];
    for (int r = p + 1; r < n; r++)
      for (int c = p + 1; c < n; c++) a[r * n + c] -= a[r * n + p] * a[p * n + c];
  }
}

int main(void) {
  enum { MOST = 80 };
  static const int shapes[][3] = {{1, 1, -1},   {2, 2, -1},   {37, 37, -1}, {64, 64, -1}, {70, 45, -1},
                                  {45, 70, -1}, {53, 53, 21}, {53, 60, 32}, {53, 53, 0}};
  for (int at = 0; at < opaque(9); at++) {
    int rows = shapes[at][0], columns = shapes[at][1], zero = shapes[at][2], n = rows < columns ? rows : columns;
    int order[MOST] = {3, 1, 4, 1, 5, 9, 2, 6};
    double *a = filled(MOST * MOST, at), *b = filled(MOST * MOST, at + 50), *table[MOST];
    float *c = malloc(sizeof *c * MOST * MOST);
    for (int r = 0; r < MOST; r++) table[r] = b + r * MOST;
    for (int r = 0; r < MOST && zero >= 0; r++) a[r * MOST + zero] = table[r][zero] = 0;
    for (int i = 0; i < MOST * MOST; i++) c[i] = a[i] + 1e-3;
    printf("%d\n", flat(rows, columns, opaque(MOST), a, order)), show(a, sizeof *a * MOST * MOST), show(order, sizeof order);
    printf("%d\n", by_pointers(n, table, order)), show(b, sizeof *b * MOST * MOST), show(order, sizeof order);
    by_columns(n, (void *)c), show(c, sizeof *c * n * n);
    // Rows that overlap.
    a = filled(MOST * MOST, 7), flat(rows, columns, columns - 1, a, order);
    if (n > 2) table[1] = table[2] + 1, by_pointers(n, table, order);
    a = filled(MOST * MOST, 8), partial_exchange(n, a), show(a, sizeof *a * n * n);
    a = filled(MOST * MOST, 9), scaled_search(n, a), show(a, sizeof *a * n * n);
  }
}
