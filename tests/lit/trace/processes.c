// Threads and forked processes run one nest at once, from another directory, and share a trace.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: tessel cc -O3 -g -tessel-trace -tessel-force -tessel-only=transpose -pthread %s -o traced && ./traced
// RUN: tessel check --strict --trace tessel.trace | FileCheck %s
// CHECK:      transpose: passed
// CHECK-NEXT:   calls: 12 traced of 600
// CHECK:      1 passed, 0 failed, 0 not exercised

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 40, CALLS = 100 };

__attribute__((weak)) void transpose(int n, const int *from, int *to) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) to[j * n + i] += from[i * n + j];
}

static void *work(void *unused) {
  int from[N * N], to[N * N] = {0};
  for (int i = 0; i < N * N; i++) from[i] = i;
  for (int call = 0; call < CALLS; call++) transpose(N, from, to);
  for (int i = 0; i < N * N; i++)
    if (to[i] != CALLS * (i % N * N + i / N)) abort();
  return unused;
}

int main(void) {
  int failed = chdir("/");
  if (fork() != 0) fork();
  pthread_t other;
  pthread_create(&other, 0, work, 0);
  work(0);
  pthread_join(other, 0);
  for (int status; wait(&status) > 0;) failed |= status;
  return failed != 0;
}
