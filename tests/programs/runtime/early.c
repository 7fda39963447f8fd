// A product before any constructor has run, and one in main. Its sums round differently if they are fused.
#include <stdio.h>

enum { N = 72 };
void product(int n, const double *a, const double *b, double *c);
static double a[N * N], b[N * N], c[N * N];

static void multiply(void) {
  for (int i = 0; i < N * N; i++) a[i] += 1.0 / (i + 3), b[i] += i % 17 / 7.0;
  product(N, a, b, c);
}

__attribute__((section(".preinit_array"), used)) static void (*const first)(void) = multiply;

int main(void) {
  multiply();
  unsigned hash = 0;
  for (size_t i = 0; i < sizeof c; i++) hash = hash * 33 + ((unsigned char *)c)[i];
  printf("%08x\n", hash);
}
