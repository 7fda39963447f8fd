// Normalizes each row to a mean of 0 and a variance of 1, and then scales and shifts it.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

__attribute__((noinline))
void normalize(int rows, int width, const std::vector<float> &x, const std::vector<float> &scale,
               const std::vector<float> &shift, std::vector<float> &y) {
  for (int r = 0; r < rows; ++r) {
    float mean = 0, variance = 0;
    for (int c = 0; c < width; ++c) mean += x[r * width + c];
    mean /= width;
    for (int c = 0; c < width; ++c) variance += (x[r * width + c] - mean) * (x[r * width + c] - mean);
    float inverse = 1 / std::sqrt(variance / width + 1e-5f);
    for (int c = 0; c < width; ++c) y[r * width + c] = (x[r * width + c] - mean) * inverse * scale[c] + shift[c];
  }
}

int main(int argc, char **argv) {
  int rows = argc > 1 ? atoi(argv[1]) : 256, width = 3 * rows;
  std::vector<float> x(rows * width), y(x), scale(width), shift(width);
  for (size_t i = 0; i < x.size(); ++i) x[i] = i * 7919 % 1009 / 500.0f - 1;
  for (int c = 0; c < width; ++c) scale[c] = 1 + c % 7 / 9.0f, shift[c] = c % 5 / 3.0f;
  clock_t start = clock();
  for (int round = 0; round < 800; ++round) normalize(rows, width, x, scale, shift, y);
  fprintf(stderr, "seconds=%.4f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  unsigned long hash = 0;
  for (size_t i = 0; i < y.size() * sizeof y[0]; i++) hash = hash * 1000003 + ((const unsigned char *)y.data())[i];
  printf("%016lx\n", hash);
}
