// Nests that start at a label: of a computed goto, through a table of addresses or of distances, and of `asm goto`.
// Each is also entered from the statement before it, and with a value that depends on the way.
//
// RUN: clang -O1 %s -o %t.plain && %t.plain > %t.want
// RUN: %clang -O2 -mllvm -tessel-force -mllvm -tessel-count -mllvm -tessel-only=kernel %s -o %t
// RUN: %t 2> %t.counts | diff %t.want - && sort %t.counts | FileCheck %s
// RUN: %clang -O3 -fPIC -mllvm -tessel-force -mllvm -tessel-count -mllvm -tessel-only=kernel %s -o %t
// RUN: %t 2> %t.counts | diff %t.want - && sort %t.counts | FileCheck %s

#include <stdio.h>

enum { N = 64 };
unsigned cells[N][N];

#define NEST                                                                                                           \
  for (int j = 0; j < N; j++)                                                                                          \
    for (int i = 0; i < N; i++) cells[i][j] = cells[i][j] * factor + j;

// CHECK: kernel_addresses:0: fast=3 size=0
__attribute__((noinline)) void kernel_addresses(const unsigned char *code, unsigned factor) {
  static void *const table[] = {&&stop, &&nest, &&step};
  goto *table[*code++];
step:
  factor += 2;
nest:
  NEST
  goto *table[*code++];
stop:;
}

// CHECK: kernel_assembly:0: fast=2 size=0
__attribute__((noinline)) void kernel_assembly(int jump, unsigned factor) {
  __asm__ goto("test %0, %0; jnz %l1" : : "r"(jump) : "cc" : nest);
  factor += 2;
nest:
  NEST
}

// CHECK: kernel_distances:0: fast=3 size=0
__attribute__((noinline)) void kernel_distances(const unsigned char *code, unsigned factor) {
  static const int table[] = {&&stop - &&nest, 0, &&step - &&nest};
  goto *(&&nest + table[*code++]);
step:
  factor += 2;
nest:
  NEST
  goto *(&&nest + table[*code++]);
stop:;
}

static void show(void) {
  unsigned hash = 0;
  for (int i = 0; i < N * N; i++) hash = hash * 31 + cells[i / N][i % N]++;
  printf("%x\n", hash);
}

int main(void) {
  static const unsigned char code[] = {1, 2, 1, 0};
  kernel_addresses(code, 3), show();
  kernel_distances(code, 5), show();
  kernel_assembly(0, 7), kernel_assembly(1, 7), show();
}
