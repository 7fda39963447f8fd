// A product with floating-point traps off, and then with one on that it never raises.
#define _GNU_SOURCE
#include "matrices.h"
#include <fenv.h>
#include <stdio.h>

enum { N = 100 };
Product product;
static double cells[3 * N * N];

int main(void) {
  int off = product_is_right(product, N, cells, 1);
  feenableexcept(FE_INVALID);
  printf("%d %d\n", off, product_is_right(product, N, cells, 2));
}
