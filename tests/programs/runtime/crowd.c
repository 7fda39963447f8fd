// More threads than the reserve has blocks multiply at once, each on the smallest stack that there is.
#include "matrices.h"
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 12, ROUNDS = 6, N = 120 };
Product product;
static double cells[THREADS][3 * N * N];
static pthread_barrier_t together;
static _Atomic int right;

static void *work(void *thread) {
  for (int round = 0; round < ROUNDS; round++) {
    pthread_barrier_wait(&together);
    right += product_is_right(product, N - round, cells[(long)thread], (long)thread);
  }
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
  pthread_barrier_init(&together, NULL, THREADS);
  for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], &small, work, (void *)i);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  printf("%d\n", right);
}
