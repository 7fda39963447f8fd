// Each nest overwrites, through another name, what decides whether it follows a pointer. The pointer is null then, so
// the guard must not follow it either. Each kernel runs once so, and once with a flag of its own and a good pointer.
//
// RUN: clang -O1 %s -o %t.plain && %t.plain > %t.want
// RUN: %clang -O2 -mllvm -tessel-force -mllvm -tessel-count -mllvm -tessel-only=kernel %s -o %t
// RUN: %t 2> %t.counts | diff %t.want - && sort %t.counts | FileCheck %s
// RUN: %clang -O3 -mllvm -tessel-force -mllvm -tessel-count -mllvm -tessel-only=kernel %s -o %t
// RUN: %t 2> %t.counts | diff %t.want - && sort %t.counts | FileCheck %s

#include <stdio.h>

#define KERNEL __attribute__((noinline)) void
#define SQUARE for (int j = 0; j < n; j++) for (int i = 0; i < n; i++)

enum { N = 20 };
struct extra { double *cells; };

// CHECK: kernel_count:0: fast=1 size=0 parameters=0 loads=0 rows=0 overlap=1
KERNEL kernel_count(int n, int *marks, const int *count, struct extra *extra, double *c) {
  for (int j = 0; j < n; j++) {
    marks[j] = 0;
    for (int i = 0; i < *count; i++) c[i * N + j] += extra->cells[i * N + j];
  }
}

// CHECK: kernel_earlier_loop:0: fast=1 size=0 parameters=0 loads=0 rows=0 overlap=1
KERNEL kernel_earlier_loop(int n, int *marks, const int *flag, struct extra *extra, double *c) {
  for (int j = 0; j < n; j++) {
    for (int i = 0; i < n; i++) marks[i] = (i - 5) * j;
    for (int i = 0; i < n; i++)
      if (c[i * N + j] += 1, *flag) c[i * N + j] += extra->cells[i * N + j];
  }
}

// CHECK: kernel_flag:0: fast=1 size=0 parameters=0 loads=0 rows=0 overlap=1
KERNEL kernel_flag(int n, int *marks, const int *flag, struct extra *extra, double *c) {
  SQUARE {
    marks[i] = 0;
    if (*flag) c[i * N + j] += extra->cells[i * N + j];
  }
}

// CHECK: kernel_later_iteration:0: fast=1 size=0 parameters=0 loads=0 rows=0 overlap=1
KERNEL kernel_later_iteration(int n, int *marks, const int *flag, struct extra *extra, double *c) {
  for (int j = 0; j < n; j++) {
    for (int i = 0; i < j; i++)
      if (c[i * N + j] += 1, *flag) c[i * N + j] += extra->cells[i * N + j];
    marks[j] = 0;
  }
}

// CHECK: kernel_rows:0: fast=1 size=0 parameters=0 loads=0 rows=1 overlap=0
KERNEL kernel_rows(int n, int **marks, const int *flag, struct extra *extra, double *c) {
  SQUARE {
    marks[i][j] = 0;
    if (*flag) c[i * N + j] += extra->cells[i * N + j];
  }
}

// CHECK: kernel_table:0: fast=1 size=0 parameters=0 loads=0 rows=1 overlap=0
KERNEL kernel_table(int n, int **marks, const int *flag, double **extra, double *c) {
  SQUARE {
    marks[i][j] = 0;
    if (*flag) c[i * N + j] += extra[i][j];
  }
}

static int marks[N * N], *mark_rows[N], own;
static double c[N * N], more[N * N], *more_rows[N];

static void show(void) {
  double sum = 0;
  for (int i = 0; i < N * N; i++) sum = sum / 2 + c[i] + marks[i], marks[i] = N, more[i] = i;
  printf("%a\n", sum);
}

int main(void) {
  for (int i = 0; i < N; i++) mark_rows[i] = marks + i * N, more_rows[i] = more + i * N;
  own = N, show();
  for (int aliased = 0; aliased < 2; aliased++) {
    int *flag = aliased ? marks : &own;
    struct extra *volatile extra = aliased ? NULL : &(struct extra){more};
    double **volatile rows = aliased ? NULL : more_rows;
    kernel_count(N, marks, flag, extra, c), show();
    kernel_earlier_loop(N, marks, flag + (aliased ? 5 : 0), extra, c), show();
    kernel_flag(N, marks, flag, extra, c), show();
    kernel_later_iteration(N, marks, flag, extra, c), show();
    kernel_rows(N, mark_rows, flag, extra, c), show();
    kernel_table(N, mark_rows, flag, rows, c), show();
  }
}
