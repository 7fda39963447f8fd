// What keeps a SCoP from being checked is said, and is never a pass.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: tessel check %s -tessel-skip=main -- overlap 2> errors | FileCheck %s --check-prefix=OVERLAP
// RUN: grep 'warning: no generated code was checked' errors
// OVERLAP:      guard.c:[[#]]: transpose: not exercised
// OVERLAP-NEXT:   calls: 0 traced of 6
// OVERLAP-NEXT:   skipped: the guard's test failed: {{to does not overlap from|from does not overlap to}}
// OVERLAP:      NOT CHECKED: {{.*}}guard.c:[[#]]: transpose: the guard's test failed
// OVERLAP-NEXT: 0 passed, 0 failed, 1 not exercised

// RUN: not tessel check --strict %s -tessel-force=false -tessel-skip=main | FileCheck %s --check-prefix=SMALL
// SMALL: skipped: the guard's test failed: {{.*}}n{{.*}}

// The rest uses one build.
// RUN: tessel cc -O3 -g -tessel-trace -tessel-force -tessel-skip=main %s -o traced
// RUN: ./traced > output && clang -O3 %s -o plain && ./plain | cmp - output
// RUN: tessel check --trace tessel.trace | FileCheck %s --check-prefix=CALLS
// CALLS:      transpose: passed
// CALLS-NEXT:   calls: 4 traced of 6
// CALLS-NEXT:   parameters: n = 13
// RUN: tessel check --json --trace tessel.trace | grep '"verdict": "passed"'

// RUN: ./traced idle && tessel check --trace tessel.trace | grep 'the program never came here'

// At each limit the program still computes what it should, and the check fails even without --strict.
// RUN: for events in 50 150; do \
// RUN:   env TESSEL_TRACE_EVENTS=$events ./traced | cmp - output || exit 1; \
// RUN:   not tessel check --trace tessel.trace | grep "NOT CHECKED.* a call has more than $events events" || exit 1; \
// RUN: done
// RUN: env TESSEL_TRACE_MEGABYTES=0 ./traced | cmp - output
// RUN: not tessel check --trace tessel.trace | grep 'the trace would be larger than 0 MB'
// RUN: env TESSEL_TRACE=missing/trace ./traced 2> errors | cmp - output
// RUN: grep 'cannot write the trace to .*missing/trace' errors

// RUN: not tessel check %s --max-calls=1 --save-trace saved -- crash 2>&1 | FileCheck %s --check-prefix=CRASH
// RUN: not tessel check --trace saved
// CRASH: the program died here
// CRASH: error: the program ended with signal: 11

// RUN: not tessel check missing.c 2>&1 | grep 'cannot read missing.c'
// RUN: not tessel check %s -o out 2>&1 | grep 'leave out -o'
// RUN: not tessel check %s -Dmain=other 2>&1 | grep 'the program does not build'

// Without the option nothing of the hooks is left.
// RUN: %clang -O3 -mllvm -tessel-force -S -emit-llvm %s -o - | FileCheck %s --implicit-check-not='tessel{{.}}trace'
// CHECK: define {{.*}}@transpose.tessel

#include <stdio.h>

__attribute__((weak)) void transpose(int n, const double *from, double *to) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) to[j * n + i] += from[i * n + j];
}

double a[400], b[400];

int main(int argc, char **argv) {
  char mode = argc > 1 ? argv[1][0] : 0;
  if (mode == 'i') return 0;
  for (int i = 0; i < 400; i++) a[i] = i;
  for (int n = 10; n < 16; n++) transpose(n, a, mode == 'o' ? a + 1 : mode == 'c' ? (double *)8 : b);
  for (int i = 0; i < 400; i++) printf("%g\n", b[i]);
}
