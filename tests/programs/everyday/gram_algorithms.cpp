// The Gram matrix of a set of vectors, written with views and standard algorithms in a hardened library.
#define _GLIBCXX_ASSERTIONS
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <numeric>
#include <vector>

struct View {
  const double *first, *last;
  const double *begin() const { return first; }
  const double *end() const { return last; }
};

[[gnu::noinline]] void gram(const std::vector<double> &samples, std::size_t length, std::vector<double> &result) {
  const std::size_t count = samples.size() / length;
  auto row = [&](std::size_t i) { return View{&samples[i * length], &samples[i * length] + length}; };
  for (std::size_t i = 0; i < count; ++i) // fast path
    for (std::size_t j = 0; j <= i; ++j) {
      View a = row(i), b = row(j);
      result[i * count + j] = result[j * count + i] = std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    }
}

static std::uint64_t fnv(const void *data, std::size_t bytes) {
  std::uint64_t h = 0xcbf29ce484222325u;
  auto p = static_cast<const unsigned char *>(data);
  for (std::size_t i = 0; i < bytes; i++) h = (h ^ p[i]) * 0x100000001b3u;
  return h;
}

int main(int argc, char **argv) {
  std::size_t count = argc > 1 ? std::atoi(argv[1]) : 1000, length = count / 2 + 9;
  std::vector<double> samples(count * length), result(count * count);
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = i % 101 / 37.0 - 1.0;
  std::clock_t start = std::clock();
  gram(samples, length, result);
  std::fprintf(stderr, "seconds=%.4f\n", double(std::clock() - start) / CLOCKS_PER_SEC);
  std::printf("%016llx\n", static_cast<unsigned long long>(fnv(result.data(), sizeof(double) * result.size())));
}
