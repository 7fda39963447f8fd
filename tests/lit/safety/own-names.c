// The file has static functions and variables with the names of a library's. New code uses none of them.
//
// RUN: %clang -O2 -w -fopenmp -mllvm -tessel-parallel -mllvm -tessel-force -mllvm -tessel-count %s -o %t
// RUN: env OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive %t > %t.out 2>&1 && FileCheck %s < %t.out
// CHECK-DAG: 600 with 10 calls
// CHECK-DAG: product:0: fast=1

int printf(const char *, ...);

static volatile int stderr, omp_in_parallel;
#define OWN(name) __attribute__((noinline)) static void name(void) { stderr++, omp_in_parallel++; }
OWN(malloc) OWN(free) OWN(qsort) OWN(mmap) OWN(munmap) OWN(memset) OWN(memcpy) OWN(fprintf) OWN(sched_yield)
OWN(omp_get_max_threads)

enum { N = 100 };
double cells[3][N][N], *rows[3][N];

__attribute__((noinline)) void product(int n, double **c, double **a, double **b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}

int main(void) {
  malloc(), free(), qsort(), mmap(), munmap(), memset(), memcpy(), fprintf(), sched_yield(), omp_get_max_threads();
  for (int i = 0; i < N; i++) rows[0][i * 7 % N] = cells[0][i], rows[1][i] = cells[1][i], rows[2][i] = cells[2][i];
  for (int i = 0; i < N * N; i++) cells[1][i / N][i % N] = 2, cells[2][i / N][i % N] = 3;
  product(N, rows[0], rows[1], rows[2]);
  printf("%g with %d calls\n", cells[0][5][5], stderr);
}
