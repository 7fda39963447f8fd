void product(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void chase(int rows, int steps, const int *next, int *at) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < steps && at[i] >= 0; j++)
      at[i] = next[at[i]];
}

void scale(int rows, int columns, double *a) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      a[i * columns + j] *= 0.5;
}

void unused(int n, const float *a, const float *b, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}
