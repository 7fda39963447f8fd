// Inner loops that the data ends, red-black sweeps, and the extreme of a grid.
#include "data.h"

KERNEL void escape(int n, int limit, const double *c, int *count, double *last) {
  for (int i = 0; i < n; i++) {
    double z = 0;
    int steps = 0;
    while (steps < limit && z * z <= 4) z = z * z + 4 * c[i], steps++;
    count[i] = steps, last[i] = z;
  }
}

KERNEL void first_above(int n, const double *a, int *where) {
  for (int i = 0; i < n; i++) {
    where[i] = -1;
    for (int j = 0; j < n; j++)
      if (a[i * n + j] > 0.46) {
        where[i] = j;
        break;
      }
  }
}

KERNEL void until_full(int n, double *a, double *total) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++) {
      sum += a[i * n + j];
      if (sum > 1) break;
      a[i * n + j] = sum;
      if (sum < -1) break;
    }
    total[i] = sum;
  }
}

KERNEL void red_black(int n, int sweeps, double *u) {
  for (int s = 0; s < sweeps; s++)
    for (int colour = 0; colour < 2; colour++)
      for (int i = 1; i < n - 1; i++)
        for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)
          u[i * n + j] = (u[i * n + j - 1] + u[i * n + j + 1] + u[(i - 1) * n + j] + u[(i + 1) * n + j]) / 4;
}

KERNEL double peak(int n, const double *a, double best) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) best = a[i * n + j] > best ? a[i * n + j] : best;
  return best;
}

KERNEL double last_trough(int n, const double *a, double best) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) {
      double x = a[i * n + j];
      best = (x <= best) | ((best != best) & (x == x)) ? x : best;
    }
  return best;
}

// Among NaNs and zeros of both signs, the order decides.
static void extremes(int n) {
  static const double values[] = {0.0, -0.0, __builtin_nan("1"), -__builtin_inf(), __builtin_inf(), -1, 1};
  double *a = filled(n * n, 1);
  for (int round = 0; round < 98; round++) {
    for (int i = 0; i < n * n; i++) a[i] = values[(i * i / 3 + round) % 3 + (round >= 49 && i % 2) * (round % 5)];
    double both[] = {peak(n, a, values[round % 7]), last_trough(n, a, values[round / 7 % 7])};
    show(both, sizeof both);
  }
}

int main(void) {
  for (int n = 3; n < opaque(40); n += 11) {
    double *a = filled(n * n, n), *last = filled(n * n, 2);
    int *count = calloc(n * n, sizeof *count);
    escape(n * n, n, a, count, last), show(count, sizeof *count * n * n), show(last, sizeof *last * n * n);
    first_above(n, a, count), show(count, sizeof *count * n);
    until_full(n, a, last), show(a, sizeof *a * n * n), show(last, sizeof *last * n);
    red_black(n, opaque(3), a), show(a, sizeof *a * n * n);
    extremes(n);
  }
}
