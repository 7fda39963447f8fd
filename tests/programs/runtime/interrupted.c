// A product is interrupted while it holds its scratch memory: its first access to the result faults. The handler then
// runs a product of its own and lets the first go on, or forks, or leaves by longjmp.
#include "matrices.h"
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST = 400, JUMPS = 300 };
Product product;
static _Alignas(65536) double outer[3 * MOST * MOST + 8192], inner[3 * MOST * MOST];
static enum { NEST, FORK, JUMP } action;
static int size, nested;
static sigjmp_buf again;

static void on_fault(int signal) {
  mprotect(outer, sizeof outer & -65536, PROT_READ | PROT_WRITE);
  if (action == JUMP) siglongjmp(again, 1);
  if (action == NEST) nested += product_is_right(product, size, inner, 7);
  if (action == FORK) {
    int status;
    if (fork() == 0) _exit(product_is_right(product, size, inner, 8));
    wait(&status);
    nested += WEXITSTATUS(status);
  }
}

static void faulting_product(int n, const double *a, const double *b, double *c) {
  mprotect(outer, sizeof outer & -65536, PROT_READ);
  product(n, a, b, c);
}

int main(int argc, char **argv) {
  size = atoi(argv[1]);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
  static int right, jumps;
  for (action = NEST; action != JUMP; action++) right += product_is_right(faulting_product, size, outer, 1);
  // There are more jumps than slots.
  sigsetjmp(again, 1);
  if (jumps++ < JUMPS) faulting_product(size, outer, outer + size * size, outer + 2 * size * size);
  printf("%d %d %d\n", right, nested, product_is_right(product, size, outer, 3));
}
