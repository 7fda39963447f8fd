// The nest's stores may reach the sizes that it loads. Then the guard fails, and the nest sees the new sizes.
//
// RUN: clang -O1 %s -o %t.plain && %t.plain > %t.want
// RUN: %clang -O2 -mllvm -tessel-force -mllvm -tessel-count -mllvm -tessel-only=kernel %s -o %t
// RUN: %t 2> %t.counts | diff %t.want - && sort %t.counts | FileCheck %s
// RUN: %clang -O3 -mllvm -tessel-force -mllvm -tessel-count -mllvm -tessel-only=kernel %s -o %t
// RUN: %t 2> %t.counts | diff %t.want - && sort %t.counts | FileCheck %s

#include <stdio.h>

enum { W = 24 };
struct shape { int rows, columns; };

// CHECK: kernel_apart:0: fast=1 size=0 parameters=0 loads=0 rows=0 overlap=2 memory=0
__attribute__((noinline)) void kernel_apart(const struct shape *shape, int *cells) {
  for (int j = 0; j < shape->columns; j++)
    for (int i = 0; i < shape->rows; i++)
      cells[i * W + j] = cells[i * W + j] / 2 + 3;
}

// The size lies right behind the cells, so that a nest of one row too many runs into it.
// CHECK: kernel_within:0: fast=1 size=0 parameters=0 loads=0 rows=0 overlap=1 memory=0
__attribute__((noinline)) void kernel_within(int *board, int rows) {
  for (int j = 0; j < board[W * W]; j++)
    for (int i = 0; i < rows; i++)
      board[i * W + j] = board[i * W + j] / 2 + 3;
}

static int pool[2 * W * W];

static void show(void) {
  unsigned hash = 0;
  for (int i = 0; i < 2 * W * W; i++) hash = hash * 31 + pool[i], pool[i] = W - i % 3;
  printf("%x\n", hash);
}

int main(void) {
  show();
  kernel_apart((struct shape *)&pool[W * W], pool), show();
  kernel_apart((struct shape *)&pool[5 * W + 2], pool), show();
  kernel_apart((struct shape *)&pool[0], pool), show();
  kernel_within(pool, W), show();
  kernel_within(pool, W + 1), show();
}
