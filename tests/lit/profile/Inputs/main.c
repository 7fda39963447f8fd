// Runs the kernels as its arguments say, and prints a result. No loop here is a nest.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef void Product(int, const double *, const double *, double *);
Product product;
void chase(int, int, const int *, int *), scale(int, int, double *);

enum { N = 96 };
static double a[N * N], b[N * N], c[N * N];

static void *products(void *function) {
  double *own = calloc(N * N, sizeof *own);
  for (int call = 0; call < 10; call++)
    ((Product *)function)(N, a, b, own);
  return own;
}

__attribute__((noinline)) static void step(const char *word) {
  pthread_t threads[3];
  if (!strcmp(word, "products"))
    memcpy(c, products(product), sizeof c);
  if (!strcmp(word, "overlap"))
    product(N, c, b, c);
  if (!strcmp(word, "tiny"))
    for (int call = 0; call < 100000; call++)
      product(1, a, b, c);
  if (!strcmp(word, "scale"))
    scale(20, 30, c);
  if (!strcmp(word, "chase")) {
    int next[] = {1, 2, 0}, at[] = {0, 1};
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 5;)
      chase(2, 300000, next, at);
  }
  if (!strcmp(word, "threads")) {
    for (int at = 0; at < 3; at++)
      pthread_create(&threads[at], NULL, products, product);
    for (int at = 0; at < 3; at++)
      pthread_join(threads[at], NULL);
  }
  if (!strcmp(word, "forks")) {
    for (int at = 0; at < 4; at++)
      if (!fork())
        products(product), exit(0);
    while (wait(NULL) > 0)
      ;
  }
  if (!strcmp(word, "library")) {
    void *library = dlopen("./plugin.so", RTLD_NOW);
    products(dlsym(library, "plugin_product"));
    dlclose(library);
  }
  if (!strcmp(word, "sleep") && usleep(50000))
    abort();
  if (!strcmp(word, "chdir") && chdir("/"))
    abort();
  if (!strcmp(word, "kill"))
    raise(SIGKILL);
}

int main(int argc, char **argv) {
  if (errno)
    return 1;
  for (int i = 0; i < N * N; i++)
    a[i] = i % 17 / 7.0, b[i] = i % 23 / 900.0;
  while (*++argv)
    step(*argv);
  printf("%a %a\n", c[0], c[N * N - 1]);
}
