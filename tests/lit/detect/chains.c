// Nests in a row are one SCoP, through the clones and threaded branches that -O3 leaves for empty loops.
//
// RUN: clang -O3 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -fno-discard-value-names -S -emit-llvm %s -o %t.ll
// RUN: %opt -passes='print<tessel-scops>' -disable-output %t.ll | FileCheck %s

#define PRODUCT(c, a, b, rows, columns, depth)                                                                         \
  for (int i = 0; i < rows; i++)                                                                                       \
    for (int j = 0; j < columns; j++) {                                                                                \
      c[i][j] = 0;                                                                                                     \
      for (int k = 0; k < depth; k++)                                                                                  \
        c[i][j] += a[i][k] * b[k][j];                                                                                  \
    }

void three_products(int p, int q, int r, int s, double a[p][r], double b[r][q], double ab[p][q], double c[q][r],
                    double d[r][s], double cd[q][s], double all[p][s]) {
  PRODUCT(ab, a, b, p, q, r)
  PRODUCT(cd, c, d, q, s, r)
  PRODUCT(all, ab, cd, p, s, q)
}
// CHECK:     # three_products
// CHECK-NOT: # three_products
// CHECK:     ab[i][j] = 0.0;
// CHECK-NOT: # three_products
// CHECK:     cd[i][j] = 0.0;
// CHECK-NOT: # three_products
// CHECK:     all[i][j] = 0.0;
// CHECK-NOT: # three_products

// With the flat loop in it, the test that subscripts stay in their rows could never pass.
void flat_then_square(int n, int cells, float *restrict a) {
  for (int i = 0; i < cells; i++)
    a[i] = i;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      a[i * n + j] *= j;
}
// CHECK-LABEL: # flat_then_square
// CHECK:       array f32 a[];
// CHECK:       # flat_then_square
// CHECK:       array f32 a[][n];

// A flag is no size: both versions have work to do.
void versions(int n, int transposed, float a[restrict][100], float b[restrict][100]) {
  if (transposed)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        a[i][j] += b[j][i];
  else
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        a[i][j] -= b[i][j];
}
// CHECK-LABEL: # versions
// CHECK-DAG:   b[j][i]
// CHECK-DAG:   a[i][j] - b[i][j]

// The lower bound becomes the counter's own, so that the subscripts stay linear.
void polytope(int n, float *restrict row, float *restrict sum) {
  for (int i = 0; i < n; i++) {
    int low = (2 * i - n + 1) / 6, high = (9 * i + n) / 18;
    for (int j = low > 0 ? low : 0; j <= (high < n - i ? high : n - i); j++)
      sum[j] += row[i];
  }
}
// CHECK-LABEL: # polytope
// CHECK:       for j: 0 <= j
// CHECK-SAME:  6*j + n >= 2*i - 4
// CHECK:       sum[j] = {{.*}}sum[j]
