// A transposed convolution that doubles the sides of its planes, with a window whose side is known at run time.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline))
void upsample(int from, int to, int n, int k, float in[from][n][n], float weights[from][to][k][k],
              float out[to][2 * n + k - 2][2 * n + k - 2]) {
  for (int o = 0; o < to; o++)
    for (int c = 0; c < from; c++)
      for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
          for (int v = 0; v < k; v++)
            for (int u = 0; u < k; u++) out[o][2 * y + v][2 * x + u] += in[c][y][x] * weights[c][o][v][u];
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 48, from = n + 16, to = n - 16, cells = to * (2 * n + 2) * (2 * n + 2);
  float *in = malloc(sizeof *in * from * n * n), *weights = malloc(sizeof *weights * from * to * 16);
  float *out = calloc(cells, sizeof *out);
  for (int i = 0; i < from * n * n; i++) in[i] = i % 101 / 50.0f - 1;
  for (int i = 0; i < from * to * 16; i++) weights[i] = i % 37 / 91.0f - 0.2f;
  volatile int window = 4;
  clock_t start = clock();
  for (int round = 0; round < 6; round++) upsample(from, to, n, window, (void *)in, (void *)weights, (void *)out);
  fprintf(stderr, "seconds=%.4f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  unsigned long hash = 0;
  for (size_t i = 0; i < cells * sizeof *out; i++) hash = hash * 1000003 + ((const unsigned char *)out)[i];
  printf("%016lx\n", hash);
}
