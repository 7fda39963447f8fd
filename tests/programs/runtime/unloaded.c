// Loads the library that the argument names, multiplies, and unloads it, again and again. Nothing may pile up.
#include "matrices.h"
#include <dlfcn.h>
#include <stdio.h>

enum { N = 500, ROUNDS = 8 };
static double cells[3 * N * N];

static long pages(void) {
  long count = -1;
  FILE *file = fopen("/proc/self/statm", "r");
  fscanf(file, "%ld", &count);
  fclose(file);
  return count;
}

int main(int argc, char **argv) {
  long right = 0, after_first = 0;
  for (int round = 0; round < ROUNDS; round++) {
    void *library = dlopen(argv[1], RTLD_NOW);
    right += product_is_right(dlsym(library, "product"), N, cells, round);
    dlclose(library);
    if (round == 0) after_first = pages();
  }
  printf("%ld right, %ld pages more\n", right, pages() - after_first);
}
