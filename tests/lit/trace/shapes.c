// The ways in which loads and stores differ from the model's reads and writes.
// RUN: tessel check --strict %s -march=native | FileCheck %s

#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((weak))

// CHECK: sum: passed
// CHECK: generated code: wrote the same values to 1 cell
KERNEL long sum(int n, int a[n][n]) {
  long total = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) total += a[j][i];
  return total;
}

// CHECK: clamp: passed
KERNEL void clamp(int n, int a[n][n], int b[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (a[j][i] > 5) b[j][i] = a[j][i];
}

// CHECK: copy: passed
KERNEL void copy(int n, int a[n][n], int b[n][n], int c[n][n]) {
  for (int i = 0; i < n; i++) {
    memset(c[i], 0, n * sizeof(int));
    memcpy(b[i], a[i], n * sizeof(int));
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += b[i][k] * a[k][j];
  }
}

// CHECK: rows: passed
// CHECK: leaving out {{[0-9]+}} loads of sizes, pointers
KERNEL void rows(int n, int **a, int **b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) b[i][j] += a[i][k] * a[k][j];
}

// CHECK: reverse: passed
KERNEL void reverse(int n, int a[n][n]) {
  for (int j = 0; j < n; j++) {
    int column[64];
    for (int i = 0; i < n; i++) column[i] = 3 * a[i][j];
    for (int i = 0; i < n; i++) a[i][j] += column[n - 1 - i];
  }
}

enum { N = 19 };
int a[N][N], b[N][N], c[N][N], *a_rows[N], *b_rows[N];

int main(void) {
  for (int i = 0; i < N * N; i++) a[i / N][i % N] = rand() % 11;
  for (int i = 0; i < N; i++) a_rows[i] = a[i * 7 % N], b_rows[i] = b[i];
  clamp(N, a, b);
  copy(N, a, b, c);
  rows(N, a_rows, b_rows);
  reverse(N, c);
  return sum(N, a) < 0;
}
