void gram(int n, const double a[n][n], double c[n][n]) {
  for (int row = 0; row < n; row++) // </pre><script>document.title = "injected"</script>
    for (int col = 0; col <= row; col++)
      for (int k = 0; k < n; k++)
        c[row][col] += a[k][row] * a[k][col];
}

void shift(int n, double a[n][n]) {
  for (int i = 0; i < n - 1; i++)
    for (int j = 0; j < n - 1; j++)
      a[i][j] = a[i + 1][j + 1] * 2;
}

void scatter(int n, const int *index, double a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[index[j]][i] += 1;
}
