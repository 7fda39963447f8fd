// Tables whose rows lie in blocks, in turns, backwards or in no order, some of them moved onto others. The fast path
// must run exactly where a comparison of all pairs of rows finds that no written one overlaps anything.
//
// RUN: %clang -O2 -mllvm -tessel-force -mllvm -tessel-count -mllvm -tessel-only=kernel %s -o %t
// RUN: %t > %t.out 2>&1 && FileCheck %s < %t.out
// RUN: %clang -O2 -ffreestanding -mllvm -tessel-force -mllvm -tessel-count -mllvm -tessel-only=kernel %s -o %t
// RUN: %t > %t.out 2>&1 && FileCheck %s < %t.out
//
// CHECK: apart=[[APART:[1-9][0-9][0-9]+]] overlapping=[[OVERLAPPING:[1-9][0-9][0-9]+]] wrong=0
// CHECK: kernel:0: fast=[[APART]] size=0 parameters=0 loads=0 rows=[[OVERLAPPING]] overlap=0 memory=0

#include <stdio.h>
#include <string.h>

enum { MOST_ROWS = 70, MOST_COLUMNS = 9, CELLS = 4 * MOST_ROWS * (MOST_COLUMNS + 2), TRIALS = 4000 };

#define NEST                                                                                                           \
  for (int j = 0; j < columns; j++)                                                                                    \
    for (int i = 0; i < rows; i++) {                                                                                   \
      c[i][j] = c[i][j] * 3 + a[i][j] + x[j];                                                                          \
      d[i][j] += c[i][j];                                                                                              \
    }

__attribute__((noinline)) void kernel(int rows, int columns, unsigned **c, unsigned **d, unsigned **a, unsigned *x) { NEST }
__attribute__((noinline)) void source(int rows, int columns, unsigned **c, unsigned **d, unsigned **a, unsigned *x) { NEST }

static unsigned below(unsigned limit) {
  static unsigned long long state = 1;
  return ((state = state * 6364136223846793005u + 1442695040888963407u) >> 33) % limit;
}

// The start of each row of c, d and a. The first row of a fourth table is x.
static int starts[4][MOST_ROWS];

static void swap(int *a, int *b) {
  int old = *a;
  *a = *b, *b = old;
}

static void lay_out(int rows, int columns) {
  int pitch = columns + below(3), in_turns = below(2);
  for (int t = 0; t < 4; t++) {
    int backwards = below(3) == 0;
    for (int i = 0; i < rows; i++)
      starts[t][backwards ? rows - 1 - i : i] = pitch * (in_turns ? 4 * i + t : t * rows + i);
  }
  for (int swaps = below(2) ? 0 : below(4 * rows); swaps > 0; swaps--)
    swap(&starts[below(4)][below(rows)], &starts[below(4)][below(rows)]);
  for (int moves = below(3); moves > 0; moves--) {
    int start = starts[below(4)][below(rows)] + below(2 * columns + 1) - columns;
    starts[below(4)][below(rows)] = start < 0 || start + columns > CELLS ? 0 : start;
  }
}

static int overlap(int rows, int columns) {
  for (int w = 0; w < 2 * rows; w++)
    for (int o = 0; o <= 3 * rows; o++) {
      int distance = starts[w / rows][w % rows] - starts[o / rows][o % rows];
      if (o != w && distance < columns && -distance < columns) return 1;
    }
  return 0;
}

int main(void) {
  static unsigned cells[2][CELLS], *tables[4][MOST_ROWS];
  int overlapping = 0, wrong = 0;
  for (int trial = 0; trial < TRIALS; trial++) {
    int rows = 1 + below(below(2) ? 4 : MOST_ROWS), columns = 1 + below(MOST_COLUMNS);
    lay_out(rows, columns);
    overlapping += overlap(rows, columns);
    for (int side = 0; side < 2; side++) {
      for (int i = 0; i < CELLS; i++) cells[side][i] = i * i;
      for (int i = 0; i < 4 * rows; i++) tables[i / rows][i % rows] = cells[side] + starts[i / rows][i % rows];
      (side ? kernel : source)(rows, columns, tables[0], tables[1], tables[2], tables[3][0]);
    }
    wrong += memcmp(cells[0], cells[1], sizeof cells[0]) != 0;
  }
  fprintf(stderr, "apart=%d overlapping=%d wrong=%d\n", TRIALS - overlapping, overlapping, wrong);
  return 0;
}
