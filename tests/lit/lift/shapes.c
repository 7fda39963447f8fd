// Each kernel has a shape of control flow or of scalars that the lifter treats apart. All take the fast path, at both
// levels, and give the results of the plain build.
//
// RUN: clang -O0 %s -o %t.plain -lm && %t.plain > %t.want
// RUN: %clang -O2 -mllvm -tessel-force -mllvm -tessel-count -mllvm -tessel-only=kernel_ %s -o %t -lm
// RUN: %t 2> %t.counts | diff %t.want - && sort %t.counts | FileCheck %s
// RUN: %clang -O3 -mllvm -tessel-force -mllvm -tessel-count -mllvm -tessel-only=kernel_ %s -o %t -lm
// RUN: %t 2> %t.counts | diff %t.want - && sort %t.counts | FileCheck %s

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { W = 40 };
typedef unsigned Grid[W][W];
#define KERNEL(name) __attribute__((noinline)) unsigned kernel_##name(Grid a, Grid b, int n, int m)

// CHECK: kernel_affine_break:0: fast={{[1-9]}}
KERNEL(affine_break) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      a[j][i] += b[i][j];
      if (j > i + 2) break;
      a[j][i] *= 3;
    }
  return 0;
}

// CHECK: kernel_band:0: fast={{[1-9]}}
KERNEL(band) {
  for (int i = 0; i < n; i++)
    for (int j = i - 3 > 0 ? i - 3 : 0; j < (i + 4 < m ? i + 4 : m); j++)
      a[j][i] += b[i][j] * j;
  return 0;
}

// CHECK: kernel_data_branches:0: fast={{[1-9]}}
KERNEL(data_branches) {
  unsigned last = 5;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      unsigned rest = b[i][j] % 5;
      if (rest && a[i][j] / rest % 3 == 1)
        last = a[j][i] += last;
      else if (j > i)
        b[j][i] ^= last;
    }
  return last;
}

// CHECK: kernel_data_switch:0: fast={{[1-9]}}
KERNEL(data_switch) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      switch (b[j][i] & 7) {
      case 0: a[j][i] = 1; break;
      case 3: b[j][i] += a[j][i]; break;
      case 4: case 6: a[i][j] -= 7;
      }
  return 0;
}

// CHECK: kernel_do_while:0: fast={{[1-9]}}
KERNEL(do_while) {
  for (int i = 0; i < n; i++) {
    int j = 0;
    do a[j][i] += 3; while (++j < i - 5);
  }
  return 0;
}

// CHECK: kernel_errno_order:0: fast={{[1-9]}}
KERNEL(errno_order) {
  errno = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      a[j][i] = sqrt((int)b[j][i] / 4.0) > 9000;
      b[j][i] = exp(b[j][i] % 800) > 1e100;
    }
  return errno;
}

// CHECK: kernel_fibonacci:0: fast={{[1-9]}}
KERNEL(fibonacci) {
  unsigned older = 0, old = 1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      unsigned next = older + old + a[j][i];
      older = old, old = next;
    }
  return older;
}

// CHECK: kernel_guarded_loop:0: fast={{[1-9]}}
KERNEL(guarded_loop) {
  for (int i = 0; i < n; i++) {
    unsigned sum = i;
    if (b[0][i] & 1)
      for (int j = 0; j < m; j++)
        sum += a[j][i] *= b[j][i];
    a[W - 1][i] = sum;
  }
  return 0;
}

// CHECK: kernel_last_pointer:0: fast={{[1-9]}}
KERNEL(last_pointer) {
  unsigned *out = a[0];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      *out++ = b[j][i] + 1;
  *out = 77;
  return out - a[0];
}

// CHECK: kernel_negative_quotient:0: fast={{[1-9]}}
KERNEL(negative_quotient) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[(j - 9) / 2 + 5][i] += b[j][(i - 4) % 3 + 2];
  return 0;
}

// CHECK: kernel_parametric_step:0: fast={{[1-9]}}
KERNEL(parametric_step) {
  int step = n % 3 + 1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j += step)
      a[0][i] += b[i][j] + j;
  return 0;
}

// CHECK: kernel_periodic:0: fast={{[1-9]}}
KERNEL(periodic) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[j][i] += b[(j + m - 1) % m][i] * 3 + a[j][(i + 2) % n];
  return 0;
}

// CHECK: kernel_row_transfers:0: fast={{[1-9]}}
KERNEL(row_transfers) {
  for (int i = 1; i < n; i++) {
    memmove(&a[i][1], &a[i][0], sizeof(unsigned) * m);
    for (int j = 0; j < m; j++)
      a[i][j] += b[i - 1][j];
    memcpy(b[i], a[i - 1], sizeof(unsigned) * i);
    memset(a[i - 1], i, sizeof(unsigned) * m);
  }
  return 0;
}

// The array is dead ahead of the nest, so the guard cannot load the subscript from it.
// CHECK: kernel_scoped_subscript:0: fast={{[1-9]}}
KERNEL(scoped_subscript) {
  for (int i = 0; i < n; i++) {
    long places[W];
    places[0] = 1;
    for (int j = 0; j < m; j++)
      places[j] = b[j][i] % W;
    a[i][places[0]] += i;
  }
  return 0;
}

// LLVM copies `j + 1` into the path that skips the first inner loop, and folds it to 1 there.
// CHECK: kernel_threaded_counter:0: fast={{[1-9]}}
KERNEL(threaded_counter) {
  for (int j = 0; j < n; j++) {
    unsigned d = a[j][j];
    for (int k = 0; k < j; k++) d -= b[j][k] * b[k][k];
    b[j][j] = d;
    for (int i = j + 1; i < n; i++) {
      unsigned s = a[i][j];
      for (int k = 0; k < j; k++) s -= b[i][k] * b[j][k];
      b[i][j] = s ^ d;
    }
  }
  return 0;
}

// CHECK-NEXT: kernel_three_buffers:0: fast={{[1-9]}}
KERNEL(three_buffers) {
  unsigned *old = a[0], *now = b[0], *next = a[W / 2];
  for (int t = 0; t < n; t++) {
    for (int j = 1; j < m; j++)
      next[j] = now[j - 1] * 3 - old[j];
    unsigned *spare = old;
    old = now, now = next, next = spare;
  }
  return now[1];
}

static unsigned digest(Grid grid) {
  unsigned hash = 0;
  for (int i = 0; i < W * W; i++) hash = hash * 31 + grid[i / W][i % W];
  return hash;
}

int main(void) {
  static Grid a, b;
  static const int sizes[][2] = {{37, 33}, {20, 38}, {7, 2}, {1, 1}, {0, 5}, {6, 0}};
  unsigned (*const kernels[])(Grid, Grid, int, int) = {
      kernel_affine_break, kernel_band, kernel_data_branches, kernel_data_switch, kernel_do_while, kernel_errno_order,
      kernel_fibonacci, kernel_guarded_loop, kernel_last_pointer, kernel_negative_quotient, kernel_parametric_step,
      kernel_periodic, kernel_row_transfers, kernel_scoped_subscript, kernel_threaded_counter, kernel_three_buffers};
  unsigned seed = 1;
  for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++)
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
      for (int i = 0; i < W * W; i++) {
        a[i / W][i % W] = (seed = seed * 1664525u + 1013904223u) >> 3;
        b[i / W][i % W] = seed ^ seed >> 15;
      }
      unsigned result = kernels[k](a, b, sizes[s][0], sizes[s][1]);
      printf("%zu %zu: %x %x %x\n", k, s, result, digest(a), digest(b));
    }
}
