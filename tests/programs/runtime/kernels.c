// One kernel for each family of generated code: packed register tiles, triangles, chains abreast, and wavefronts.
// It includes no header, so that it compiles for any target.
void product(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++) // fast path
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void solve(int n, const double *a, double *b) {
  for (int j = 0; j < n; j++) // fast path
    for (int i = 0; i < n; i++) {
      for (int k = 0; k < i; k++)
        b[i * n + j] -= a[i * n + k] * b[k * n + j];
      b[i * n + j] /= n + a[i * n + i];
    }
}

void row_sums(int n, const double *a, const double *x, double *y) {
  for (int i = 0; i < n; i++) { // fast path
    double sum = 0;
    for (int j = 0; j < n; j++)
      sum += a[i * n + j] * x[j];
    y[i] = sum;
  }
}

void relax(int n, int steps, double *u) {
  for (int t = 0; t < steps; t++) // fast path
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        u[i * n + j] = (u[(i - 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1] + u[(i + 1) * n + j]) * 0.25;
}
