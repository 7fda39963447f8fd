// Each kind of refusal names its obstacle and its cure, once, at the nest's first line.
// RUN: %clang -O2 -c %s -o /dev/null -Rpass=tessel -Rpass-missed=tessel -Rpass-analysis=tessel -Wno-pass-failed -fno-caret-diagnostics 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark:
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>

#define NEST for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)

void call(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+3]], it calls printf, which may have side effects; move the call out of the nest
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[j][i] = printf("%d", i);
}

void indirect_call(int n, double a[n][n], double f(void)) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], it calls through a pointer or runs assembly; move that out of the nest
  NEST a[j][i] = f();
}

void ordered_access(int n, volatile double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], a volatile or atomic access must keep its order; move it out of the nest
  NEST a[j][i] += 1;
}

void side_effect(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], it allocates stack space or handles an exception; move that out of the nest
  NEST { char *p = __builtin_alloca(n); p[i] = j; a[j][i] = p[j]; }
}

void type(int n, long double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], it computes with the type x86_fp80; use float, double or integers of up to 64 bits
  NEST a[j][i] += 1;
}

void operation(int n, unsigned long a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], it uses the operation `extractvalue`, which has no element-wise form; move it out of the nest
  NEST a[j][i] = __builtin_mul_overflow(a[j][i], (unsigned long)i, &a[j][i]);
}

void pointer_value(int n, double *a[n][n], double *b) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], it stores a pointer or computes with one; use indices, or set the pointers before the nest
  NEST a[j][i] = b + i;
}

void loaded_bound(int n, double a[n][n], const int *length) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+2]], a loop's bound is read from 'length'
  for (int i = 0; i < n; i++)
    for (int j = 0; j < length[i]; j++)
      a[j][i] += 1;
}

void squared_bound(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+2]], a loop's bound multiplies or divides by a counter; use a counter with a fixed step, and compute the bound before the nest
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i * i; j++)
      a[j][i] += 1;
}

void doubling_counter(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+2]], a loop's bound depends on a variable that does not advance by a fixed step; use a counter with a fixed step, and compute the bound before the nest
  for (int i = 0; i < n; i++)
    for (int j = 1; j < n; j *= 2)
      a[j][i] += 1;
}

void loaded_subscript(int n, double a[n][n], const int *index) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], a subscript is read from 'index'
  NEST a[index[j]][i] += 1;
}

void product_subscript(int n, double *a) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], a subscript multiplies or divides by a counter; use sums of counters times values that the nest does not change
  NEST a[i * j] += 1;
}

void nonlinear_subscript(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], a subscript is not linear in the counters; use sums of counters times values that the nest does not change
  NEST a[j ^ i][i] += 1;
}

void hashed_subscript(int n, double a[n][n], double *grain) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], a subscript scatters the counters by large factors or a large modulus [
  NEST grain[(j + 57 * i) & 255] += a[j][i];
}

void frees(int n, double a[n][n], void **blocks) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], it allocates or frees memory that outlives an iteration; do that before or after the nest
  NEST a[j][i] += 1, __builtin_free(blocks[j]);
}

void early_exit(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], it can be left early, depending on the data; test the data before or after the nest
  NEST { if (a[j][i] < 0) return; a[j][i] += 1; }
}

void control_flow(int n, double a[n][n], const char *b) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+8]], it jumps into or across loops; use only if, for and continue
  NEST {
    int k = 0;
    if (b[j]) goto second;
  first:
    a[k++][i] += 1;
  second:
    a[k++][j] *= 3;
    if (b[k]) goto first;
  }
}

void mixed_widths(int n, char *a) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], a is accessed in pieces that overlap in part; use one element type and aligned offsets
  NEST *(short *)(a + (long)j * n + i) += 1;
}

void never_holds(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], the run-time test that no bounds check or assertion fails could never pass; remove the case that breaks it from the nest
  NEST { if (i + j == n - 1) __builtin_trap(); a[j][i] += 1; }
}

void pragma(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+3]], a pragma says how to compile it (vectorize); remove the pragma to let Tessel choose
  for (int i = 0; i < n; i++)
#pragma clang loop vectorize(enable)
    for (int j = 0; j < n; j++)
      a[i][j] += 1;
}

__attribute__((annotate("tessel_off"))) void opted_out(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: its function is annotated with "tessel_off"
  NEST a[j][i] += 1;
}

__attribute__((optnone, noinline)) void optnone(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: its function is marked optnone
  NEST a[j][i] += 1;
}

__attribute__((cold)) void cold(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: its function is optimized for size; build it with -O2 or -O3, and do not mark it cold
  NEST a[j][i] += 1;
}

void strict(int n, double a[n][n]) {
#pragma STDC FENV_ACCESS ON
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: its function depends on the floating-point environment; build it without -ffp-model=strict
  NEST a[j][i] += 1;
}

void jumps(int n, double a[n][n], jmp_buf there) {
  if (!setjmp(there))
    // CHECK: refusals.c:[[@LINE+1]]:5: remark: not optimized: its function calls setjmp or the like; move the nest to a function of its own
    NEST a[j][i] += 1;
}

void single_loop(int n, double *a) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: a single loop is left to LLVM's vectorizer
  for (int i = 0; i < n; i++)
    a[i] += 1;
}

void too_small(double a[60][60]) {
#define n 60
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: it runs fewer than 4096 iterations, too few to gain from
  NEST a[j][i] = a[j][i] * a[j][i] / (i + 3) + a[j][i] / (j + 1);
#undef n
}

void no_effect(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: it writes no array, so there is nothing to reorder
  NEST __builtin_prefetch(&a[j][i]);
}

void lifetime(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+2]], a local array's scope crosses the nest's edge; declare it outside all the loops
  for (int i = 0; i < n; i++) {
    union { double wide[64]; int narrow[128]; } column;
    for (int j = 0; j < 64; j++)
      column.wide[j] = a[j][i];
    for (int j = 0; j < n; j++)
      a[j][i] = column.narrow[j & 127];
  }
}

void changing_pointer(int n, double *a, double *b) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], a subscript starts from a pointer that changes within the nest; use sums of counters times values that the nest does not change
  NEST (j & 1 ? a : b)[j * n + i] += 1;
}

void row_overflow(long n, double *a) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+3]], a subscript of a runs past the end of its row; index the array in one shape throughout
  for (long i = 0; i < n; i++)
    for (long j = 0; j < 2 * n; j++)
      a[i * n + j] += 1;
}

void no_gain(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: no new order is expected to be faster: loop j already runs along memory, and LLVM vectorizes it
  NEST a[i][j] += 1;
}

void skips_zeros(int n, double a[n][n], double b[n][n], double c[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: no new order is expected to be faster: a test of the data skips loop k, maybe most of the time
  NEST {
    double factor = a[i][j];
    if (factor > 0)
      for (int k = 0; k < n; k++)
        c[i][k] += factor * b[j][k];
  }
}

#define FOUR(k) a[k][j * 64 + i] += 1, a[k + 1][j * 64 + i] += 1, a[k + 2][j * 64 + i] += 1, a[k + 3][j * 64 + i] += 1
void limit(int n, double **a) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: it has more than 32 arrays; split it into smaller nests
  NEST FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28), FOUR(32);
}

void tests_errno(int n, double a[n][n]) {
  // CHECK: refusals.c:[[@LINE+1]]:3: remark: not optimized: at line [[@LINE+1]], it uses errno between calls that set it; test errno after the nest
  NEST { a[j][i] = log(a[j][i]); a[i][j] += errno; }
}
