// What the standard library's types and algorithms leave in the IR. Each kernel is one SCoP, which runs once.
//
// RUN: clang++ -std=c++20 -O1 %s -o %t.plain && %t.plain > %t.want
// RUN: %tessel c++ -std=c++20 -O2 -tessel-force -tessel-count -tessel-only=kernel %s -o %t
// RUN: %t 2> %t.counts | diff %t.want - && sort %t.counts | FileCheck %s

#include <algorithm>
#include <complex>
#include <cstdio>
#include <limits>
#include <span>
#include <vector>

#define KERNEL extern "C" [[gnu::noinline]] void
template <typename T> using Table = std::vector<std::vector<T>>;
using Complex = std::complex<float>;

// CHECK: kernel_algorithms:0: fast=1 size=0 parameters=0
KERNEL kernel_algorithms(Table<double> &table, std::vector<double> &sums) {
  for (auto &row : table) {
    std::transform(row.begin(), row.end(), sums.begin(), sums.begin(), std::plus<>());
    std::fill(row.begin(), row.end(), 0.0);
  }
}

// A store of a byte may overwrite any size or pointer, so all are loaded again after each.
// CHECK: kernel_bytes:0: fast=1 size=0 parameters=0
KERNEL kernel_bytes(Table<unsigned char> &out, const Table<unsigned char> &in) {
  for (size_t j = 0; j < in[0].size(); j++)
    for (size_t i = 0; i < in.size(); i++)
      out[j][i] = in[i][j];
}

// CHECK: kernel_complex:0: fast=1 size=0 parameters=0
KERNEL kernel_complex(int n, const Complex *a, const Complex *b, Complex *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

// CHECK: kernel_spans:0: fast=1 size=0 parameters=0
KERNEL kernel_spans(std::span<const double> table, std::span<double> sums) {
  for (size_t j = 0; j < sums.size(); j++)
    for (size_t i = 0; i < table.size() / sums.size(); i++)
      sums[j] += table.subspan(i * sums.size(), sums.size())[j];
}

int main() {
  constexpr int N = 21;
  Table<double> table(N, std::vector<double>(N));
  Table<unsigned char> in(N, std::vector<unsigned char>(N)), out = in;
  std::vector<Complex> a(N * N), b(N * N), c(N * N);
  std::vector<double> sums(N), flat(N * N);
  for (int i = 0; i < N * N; i++) {
    table[i / N][i % N] = flat[i] = 1.0 / (i + 1), in[i / N][i % N] = i * 7;
    a[i] = {i / 7.0f, i % 5 - 2.5f}, b[i] = {i % 3 + 0.1f, 1.0f / (i + 1)};
  }
  // Both parts of its products are NaN, until __mulsc3 has mended them.
  a[30] = {std::numeric_limits<float>::infinity(), std::numeric_limits<float>::quiet_NaN()};

  kernel_algorithms(table, sums);
  kernel_bytes(out, in);
  kernel_complex(N, a.data(), b.data(), c.data());
  kernel_spans(flat, sums);
  for (int i = 0; i < N * N; i++)
    std::printf("%a %a %d %a %a\n", sums[i % N], table[i / N][i % N], out[i / N][i % N], c[i].real(), c[i].imag());
}
