// A matrix product on a class around std::vector. Prints the sum of the result.
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Matrix {
  std::size_t n;
  std::vector<double> cells;
  explicit Matrix(std::size_t n) : n(n), cells(n * n) {}
  double &operator()(std::size_t i, std::size_t j) { return cells[i * n + j]; }
};

void matmul(Matrix &a, Matrix &b, Matrix &c) {
  for (std::size_t i = 0; i < c.n; i++)
    for (std::size_t j = 0; j < c.n; j++)
      for (std::size_t k = 0; k < a.n; k++)
        c(i, j) += a(i, k) * b(k, j);
}

int main(int argc, char **argv) {
  std::size_t n = argc > 1 ? std::atoi(argv[1]) : 200;
  Matrix a(n), b(n), c(n);
  for (std::size_t i = 0; i < n * n; i++)
    a.cells[i] = i % 17 / 7.0, b.cells[i] = i % 23 / 9.0 - 1;
  matmul(a, b, c);
  double sum = 0;
  for (double cell : c.cells)
    sum += cell;
  std::printf("%a\n", sum);
}
