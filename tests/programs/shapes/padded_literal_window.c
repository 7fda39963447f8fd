// A padded convolution whose window is a literal 3.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
enum { C = 32 };

__attribute__((noinline)) void convolve(int n, float in[C][n][n], float w[C][C][3][3], float out[C][n][n]) {
  for (int o = 0; o < C; o++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++)
        for (int c = 0; c < C; c++)
          for (int p = 0; p < 3; p++)
            for (int q = 0; q < 3; q++)
              if (y + p - 1 >= 0 && y + p - 1 < n && x + q - 1 >= 0 && x + q - 1 < n)
                out[o][y][x] += w[o][c][p][q] * in[c][y + p - 1][x + q - 1];
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 130, cells = C * n * n;
  float *in = malloc(cells * sizeof *in), *w = malloc(C * C * 9 * sizeof *w), *out = calloc(cells, sizeof *out);
  for (int i = 0; i < cells; i++) in[i] = i % 17 / 7.f;
  for (int i = 0; i < C * C * 9; i++) w[i] = i % 5 / 9.f;
  clock_t start = clock();
  for (int round = 0; round < 2; round++) convolve(n, (void *)in, (void *)w, (void *)out);
  fprintf(stderr, "seconds=%.4f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  unsigned long hash = 0;
  for (size_t i = 0; i < cells * sizeof *out; i++) hash = hash * 1000003 + ((unsigned char *)out)[i];
  printf("%016lx\n", hash);
}
