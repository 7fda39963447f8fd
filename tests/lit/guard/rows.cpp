// Tables of rows: ragged ones, checked ones whose check fires half way, and ones that share storage.
//
// RUN: clang++ -O1 %s -o %t.plain && %t.plain > %t.want
// RUN: %clangxx -O2 -mllvm -tessel-force -mllvm -tessel-count -mllvm -tessel-only=kernel %s -o %t
// RUN: %t 2> %t.counts | diff %t.want - && sort %t.counts | FileCheck %s
// RUN: %clangxx -O3 -mllvm -tessel-force -mllvm -tessel-count -mllvm -tessel-only=kernel %s -o %t
// RUN: %t 2> %t.counts | diff %t.want - && sort %t.counts | FileCheck %s

#include <cstdio>
#include <stdexcept>
#include <vector>

using Table = std::vector<std::vector<unsigned>>;
constexpr size_t N = 30;

// CHECK: kernel_checked:0: fast=1 size=0 parameters=1 loads=1 rows=1 overlap=0 memory=0
extern "C" [[gnu::noinline]] void kernel_checked(Table &out, const Table &in, size_t rows, size_t columns) {
  for (size_t j = 0; j < columns; j++)
    for (size_t i = 0; i < rows; i++)
      out.at(i).at(j) += 3 * in.at(i).at(j);
}

// CHECK: kernel_ranges:0: fast=1 size=0 parameters=0 loads=0 rows=1 overlap=0 memory=0
extern "C" [[gnu::noinline]] void kernel_ranges(Table &table, unsigned *sums) {
  for (auto &row : table) {
    unsigned *sum = sums;
    for (auto &cell : row)
      cell = *sum++ += cell;
  }
}

// CHECK: kernel_shared:0: fast=2 size=0 parameters=0 loads=0 rows=3 overlap=0 memory=0
extern "C" [[gnu::noinline]] void kernel_shared(unsigned **out, unsigned *const *in, int n) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      out[i][j] = out[i][j] * 5 + in[j][i];
}

static Table sample(size_t short_row = N) {
  Table table(N, std::vector<unsigned>(N));
  for (size_t i = 0; i < N * N; i++) table[i / N][i % N] = i * i;
  if (short_row < N) table[short_row].resize(N / 2);
  return table;
}

static void show(const Table &table) {
  unsigned hash = 0;
  for (auto &row : table)
    for (unsigned cell : row) hash = hash * 31 + cell;
  std::printf("%x\n", hash);
}

static void checked(Table out, const Table &in, size_t rows, size_t columns) {
  try {
    kernel_checked(out, in, rows, columns);
  } catch (const std::out_of_range &error) {
    std::puts(error.what());
  }
  show(out);
}

// Row 7 of the output is replaced by what `other` picks. The input's rows all lie in one place if `same`.
template <typename Pick> static void shared(Pick other, bool same = false) {
  Table a = sample(), b = sample();
  a[3].resize(2 * N);
  unsigned *out[N], *in[N];
  for (size_t i = 0; i < N; i++) out[N - 1 - i] = a[i].data(), in[i] = b[same ? 0 : i].data();
  out[7] = other(out, in);
  kernel_shared(out, in, N);
  show(a), show(b);
}

int main() {
  checked(sample(), sample(), N, N);
  checked(sample(), sample(11), N, N);
  checked(sample(), sample(), N + 1, N);
  checked(sample(), sample(), N, N + 1);

  for (Table table : {sample(), sample(11)}) {
    unsigned sums[N] = {};
    kernel_ranges(table, sums);
    show(table);
  }

  shared([](auto out, auto) { return out[7]; });
  shared([](auto out, auto) { return out[7]; }, true);
  shared([](auto out, auto) { return out[20]; });
  shared([](auto out, auto) { return out[N - 4] + N - 1; });
  shared([](auto, auto in) { return in[2]; });
}
