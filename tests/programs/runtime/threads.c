// Threads run the same kernels at once on different sizes. Shared scratch storage would mix their results.
#include "exercise.h"
#include <pthread.h>

enum { THREADS = 4, ROUNDS = 10 };
static pthread_barrier_t together;
static unsigned long long hashes[THREADS];

static void *work(void *slot) {
  unsigned long long *hash = slot;
  for (int round = 0; round < ROUNDS; round++) {
    pthread_barrier_wait(&together);
    *hash = *hash * 31 + exercise(130 + 7 * (hash - hashes));
  }
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  pthread_barrier_init(&together, NULL, THREADS);
  for (int i = 0; i < THREADS; i++)
    pthread_create(&threads[i], NULL, work, &hashes[i]);
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
    printf("%016llx\n", hashes[i]);
  }
}
