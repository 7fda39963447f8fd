// The kernel gives the process no more pages, so the scratch memory for a large product cannot be had.
#include "matrices.h"
#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>

enum { N = 600 };
Product product;
static double cells[3 * N * N];

int main(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  setrlimit(RLIMIT_AS, &(struct rlimit){0, limit.rlim_max});
  errno = EDOM;
  int without = product_is_right(product, N, cells, 1), error = *(volatile int *)&errno;
  setrlimit(RLIMIT_AS, &limit);
  printf("%d %d %d\n", without, error == EDOM, product_is_right(product, N, cells, 2));
}
