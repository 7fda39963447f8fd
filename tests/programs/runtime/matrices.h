// Operands whose product is known, so that a result can be checked without a second product.
typedef void Product(int n, const double *a, const double *b, double *c);

// `cells` has room for three matrices. Different seeds give different results.
static int product_is_right(Product *product, int n, double *cells, int seed) {
  double *a = cells, *b = a + n * n, *c = b + n * n;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i * n + j] = i + seed, b[i * n + j] = j - seed, c[i * n + j] = 1;
  product(n, a, b, c);
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (c[i * n + j] != 1 + (double)n * (i + seed) * (j - seed)) return 0;
  return 1;
}
