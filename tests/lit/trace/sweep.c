// Section 4.2 of the paper on PLR: the arrays of a kernel, from its addresses over a sweep of sizes.
// RUN: rm -rf %t && mkdir %t && cd %t && clang %s -o sweep

// RUN: ./sweep product | tessel plr --arrays | tee product.scop | FileCheck %s --check-prefix=PRODUCT
// PRODUCT:      # N runs from 10 to 14
// PRODUCT:      # A: N x M cells of 8 bytes, at 0x560edc3692a0
// PRODUCT-NEXT: # B: M x P cells of 8 bytes, at 0x560edc3699b0
// PRODUCT-NEXT: # C: N x P cells of 8 bytes, at 0x560edc36a0c0
// PRODUCT:      params N, M, P;
// PRODUCT:      array f64 A[][M], B[][P], C[][P];
// PRODUCT-NEXT: for i: 0 <= i < N {
// PRODUCT-NEXT:   for j: 0 <= j < P {
// PRODUCT-NEXT:     for k: 0 <= k < M {
// PRODUCT-NEXT:       C[i][j] = @f{{.*}}(A[i][k], B[k][j]);

// What it prints is a saved model.
// RUN: tessel export product.scop --format isl | grep -F 'S0[i, j, k] -> B[k, j]'
// RUN: ./sweep product | tessel plr --arrays --sizes rows,depth,columns --format openscop | FileCheck %s --check-prefix=NAMED
// NAMED: B: depth x columns cells
// NAMED: <OpenScop>

// The arrays lie one after the other, so they move from run to run. The loops leave out the border.
// RUN: ./sweep stencil | tessel plr --arrays | FileCheck %s --check-prefix=STENCIL
// STENCIL:     # M runs from 12 to 24, in steps of 4
// STENCIL:     # A: N x M cells of 4 bytes, at 0x1000
// STENCIL:     for i: 0 <= i <= N - 3 {
// STENCIL:     B[i][j] = @f{{.*}}(A[i][j + 1], A[i + 1][j], A[i + 1][j + 2], A[i + 2][j + 1]);

// RUN: ./sweep triangle | tessel plr --arrays | FileCheck %s --check-prefix=TRIANGLE
// TRIANGLE: # A: N x N cells
// TRIANGLE: # B: N cells
// TRIANGLE: held = @f{{.*}}(A[i][i]);
// TRIANGLE: for j: 0 <= j <= i {
// TRIANGLE:   held = @f{{.*}}(held, A[j][i]);
// TRIANGLE: B[i] = @f{{.*}}(held);

// RUN: ./sweep cube | tessel plr --arrays | FileCheck %s --check-prefix=CUBE
// CUBE: # A: N x N x N cells
// CUBE: A[k][j][i] = @f{{.*}}(A[i][j][N - k - 1]);

// RUN: ./sweep packed | not tessel plr --arrays 2>&1 | grep 'is not affine in the kernel'
// RUN: ./sweep cube | not tessel plr --arrays --sizes a,b 2>&1 | grep '2 sizes are named'
// RUN: echo 1 | not tessel plr --arrays 2>&1 | grep 'the trace has no loop'

#include <stdio.h>
#include <string.h>

#define EACH(counter, from, to) for (long counter = from; counter < to; counter++)

static void access(const char *kind, long base, long bytes, long cell) { printf("%s %#lx\n", kind, base + bytes * cell); }

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "product"))
    EACH(n, 10, 15) EACH(m, 10, 15) EACH(p, 10, 15) EACH(i, 0, n) EACH(j, 0, p) EACH(k, 0, m) {
      access("", 0x560edc3692a0, 8, i * m + k);
      access("", 0x560edc3699b0, 8, k * p + j);
      access("", 0x560edc36a0c0, 8, i * p + j);
    }
  if (!strcmp(argv[1], "stencil"))
    EACH(n, 9, 13) for (long m = 12; m <= 24; m += 4) EACH(i, 1, n - 1) EACH(j, 1, m - 1) {
      long neighbours[] = {-m, -1, 1, m};
      EACH(at, 0, 4) access(at % 2 ? "R odd" : at ? "R even" : "R first", 0x1000, 4, i * m + j + neighbours[at]);
      access("W", 0x1000, 4, n * m + i * m + j);
    }
  if (!strcmp(argv[1], "triangle"))
    EACH(n, 12, 18) EACH(i, 0, n) {
      access("load diagonal", 0x10000, 8, i * n + i);
      EACH(j, 0, i + 1) access("load", 0x10000, 8, j * n + i);
      access("store", 0x80000, 8, i);
    }
  if (!strcmp(argv[1], "cube"))
    EACH(n, 6, 12) EACH(i, 0, n) EACH(j, 0, n) EACH(k, 0, n) {
      access("load", 0x10000, 8, (i * n + j) * n + n - 1 - k);
      access("store", 0x10000, 8, (k * n + j) * n + i);
    }
  if (!strcmp(argv[1], "packed"))
    EACH(n, 12, 18) EACH(i, 0, n) EACH(j, 0, i + 1) access("store", 0x10000, 8, i * (i + 1) / 2 + j);
}
