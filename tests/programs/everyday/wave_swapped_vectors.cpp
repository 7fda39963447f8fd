// The 2-D wave equation in a solver class, whose three time levels trade places through std::swap.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <utility>
#include <vector>

class Wave {
public:
  explicit Wave(int n) : n_(n), before_(n * n), now_(n * n), after_(n * n) {
    for (int i = 0; i < n * n; ++i) before_[i] = now_[i] = i % 1009 / 977.0f;
  }

  [[gnu::noinline]] void advance(int steps, float courant) {
    while (steps-- > 0) { // fast path
      for (int y = 1; y < n_ - 1; ++y)
        for (int x = 1; x < n_ - 1; ++x) {
          int c = y * n_ + x;
          float around = now_[c - 1] + now_[c + 1] + now_[c - n_] + now_[c + n_];
          after_[c] = 2 * now_[c] - before_[c] + courant * (around - 4 * now_[c]);
        }
      std::swap(before_, now_);
      std::swap(now_, after_);
    }
  }

  const std::vector<float> &field() const { return now_; }

private:
  int n_;
  std::vector<float> before_, now_, after_;
};

static std::uint64_t fnv(const void *data, std::size_t bytes) {
  std::uint64_t h = 0xcbf29ce484222325u;
  auto p = static_cast<const unsigned char *>(data);
  for (std::size_t i = 0; i < bytes; i++) h = (h ^ p[i]) * 0x100000001b3u;
  return h;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 3000;
  Wave wave(n);
  std::clock_t start = std::clock();
  wave.advance(20 + n / 100, 0.25f);
  std::fprintf(stderr, "seconds=%.4f\n", double(std::clock() - start) / CLOCKS_PER_SEC);
  std::printf("%016llx\n", static_cast<unsigned long long>(fnv(wave.field().data(), sizeof(float) * n * n)));
}
