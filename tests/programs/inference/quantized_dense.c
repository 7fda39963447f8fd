// A dense layer on bytes with zero points, whose sums are rescaled and saturated.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline))
void dense(int rows, int inputs, int outputs, const uint8_t *x, int x_zero, const int8_t *weights, const int32_t *bias,
           int32_t factor, int shift, int y_zero, uint8_t *y) {
  for (int r = 0; r < rows; r++)
    for (int o = 0; o < outputs; o++) {
      int32_t sum = bias[o];
      for (int i = 0; i < inputs; i++) sum += (x[r * inputs + i] - x_zero) * weights[o * inputs + i];
      int32_t scaled = (int32_t)(((int64_t)sum * factor + (1ll << (shift - 1))) >> shift) + y_zero;
      y[r * outputs + o] = scaled < 0 ? 0 : scaled > 255 ? 255 : scaled;
    }
}

int main(int argc, char **argv) {
  int rows = argc > 1 ? atoi(argv[1]) : 256, inputs = 2 * rows, outputs = rows + 128;
  uint8_t *x = malloc(rows * inputs), *y = malloc(rows * outputs);
  int8_t *weights = malloc(outputs * inputs);
  int32_t *bias = malloc(sizeof *bias * outputs);
  for (long i = 0; i < rows * inputs; i++) x[i] = i * 7919 % 251;
  for (long i = 0; i < outputs * inputs; i++) weights[i] = i * 31 % 241 - 120;
  for (int i = 0; i < outputs; i++) bias[i] = i * 97 % 1009 - 500;
  clock_t start = clock();
  for (int round = 0; round < 60; round++) dense(rows, inputs, outputs, x, 120 + argc, weights, bias, 1500000000, 40 + argc, 128, y);
  fprintf(stderr, "seconds=%.4f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  unsigned long hash = 0;
  for (size_t i = 0; i < (size_t)rows * outputs; i++) hash = hash * 1000003 + ((const unsigned char *)y)[i];
  printf("%016lx\n", hash);
}
