#include <stdio.h>

__attribute__((weak)) void solve(int lines, int n, double u[lines][n]) {
  for (int line = 0; line < lines; line++) {
    for (int x = 1; x < n; x++) u[line][x] = (u[line][x] + u[line][x - 1]) / 3;
    for (int x = n - 2; x >= 0; x--) u[line][x] = (u[line][x] - u[line][x + 1]) / 5;
  }
}

int main(void) {
  static double u[37][29];
  for (int i = 0; i < 37 * 29; i++) u[i / 29][i % 29] = i % 13;
  solve(37, 29, u);
  for (int i = 0; i < 37 * 29; i++) printf("%a\n", u[i / 29][i % 29]);
}
