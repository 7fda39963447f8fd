// An exception leaves a nest whose inner products ran ahead, and finds memory as the source would have left it.
#include "data.h"
#include <vector>

static int calls, last_call;

static double checked(double sum) {
  if (++calls == last_call) throw sum;
  return sum * calls;
}

struct Tally {
  double *total, sum = 0;
  ~Tally() { *total = sum; }
};

extern "C" KERNEL void thrown(int n, const double *__restrict a, const double *__restrict b, double *c, double *total,
                              double (*then)(double)) {
  Tally tally{total};
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      tally.sum += c[i * n + j] = then(sum);
    }
}

extern "C" KERNEL void appended(int n, const double *a, const double *b, std::vector<double> &large) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      if (sum > 0) large.push_back(sum);
    }
}

int main() {
  enum { N = 101 };
  double *a = filled(N * N, 1), *b = filled(N * N, 2), (*volatile then)(double) = checked;
  for (int stop : {0, 1, 9000}) {
    double *c = filled(N * N, 3), total = 0;
    calls = 0, last_call = stop;
    try {
      thrown(opaque(N), a, b, c, &total, then);
    } catch (double sum) {
      show(&sum, sizeof sum);
    }
    show(c, sizeof *c * N * N), show(&total, sizeof total);
  }
  std::vector<double> large;
  appended(opaque(N), a, b, large), show(large.data(), sizeof *a * large.size());
}
