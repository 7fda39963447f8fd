// Two steps of a Markov chain, on vectors of vectors with every index checked and every size read in its loop.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

using Table = std::vector<std::vector<float>>;

[[gnu::noinline]] Table two_steps(const Table &p) {
  Table q(p.size(), std::vector<float>(p.size()));
  for (std::size_t from = 0; from < p.size(); ++from) // fast path
    for (std::size_t to = 0; to < p.at(from).size(); ++to) {
      float total = 0;
      for (std::size_t via = 0; via < p.size(); ++via) total += p.at(from).at(via) * p.at(via).at(to);
      q.at(from).at(to) = total;
    }
  return q;
}

static std::uint64_t fnv(const void *data, std::size_t bytes) {
  std::uint64_t h = 0xcbf29ce484222325u;
  auto p = static_cast<const unsigned char *>(data);
  for (std::size_t i = 0; i < bytes; i++) h = (h ^ p[i]) * 0x100000001b3u;
  return h;
}

int main(int argc, char **argv) {
  std::size_t n = argc > 1 ? std::atoi(argv[1]) : 600;
  Table p(n, std::vector<float>(n));
  for (std::size_t i = 0; i < n; ++i)
    for (std::size_t j = 0; j < n; ++j) p[i][j] = (i * 31 + j * 17) % 101 / (50.0f * n);
  std::clock_t start = std::clock();
  Table q = two_steps(p);
  std::fprintf(stderr, "seconds=%.4f\n", double(std::clock() - start) / CLOCKS_PER_SEC);
  std::uint64_t h = 0;
  for (const auto &row : q) h = h * 31 + fnv(row.data(), sizeof(float) * row.size());
  std::printf("%016llx\n", static_cast<unsigned long long>(h));
}
