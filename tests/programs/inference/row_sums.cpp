// The integral of an 8-bit image, from a running sum along each row.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

__attribute__((noinline))
void integrate(const uint8_t *image, int width, int height, int32_t *sums) {
  for (int y = 0; y < height; ++y) {
    const int32_t *above = sums + y * width;
    int32_t *row = sums + (y + 1) * width, running = 0;
    for (int x = 0; x < width; ++x) {
      running += image[y * width + x];
      row[x] = above[x] + running;
    }
  }
}

int main(int argc, char **argv) {
  int width = argc > 1 ? atoi(argv[1]) : 640, height = width * 3 / 4;
  std::vector<uint8_t> image(width * height);
  std::vector<int32_t> sums(width * (height + 1));
  for (size_t i = 0; i < image.size(); ++i) image[i] = i * 7919 % 1009;
  clock_t start = clock();
  for (int round = 0; round < 1000; ++round) image[round % width] += round, integrate(image.data(), width, height, sums.data());
  fprintf(stderr, "seconds=%.4f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  unsigned long hash = 0;
  for (size_t i = 0; i < sums.size() * sizeof sums[0]; i++) hash = hash * 1000003 + ((const unsigned char *)sums.data())[i];
  printf("%016lx\n", hash);
}
