// The example of "An Overview to Polyhedral Model" in each format, from the command and from the plugin.
// RUN: %tessel export %s | FileCheck %s --check-prefix=OPENSCOP
// RUN: %tessel export %s --format polylib -- -O2 | FileCheck %s --check-prefix=POLYLIB
// RUN: %tessel export %root/poly/tests/models/product.scop | grep -F '<OpenScop>'
// RUN: not %tessel export %s -- -tessel-only=none 2>&1 | grep 'it has no SCoP'
// RUN: rm -rf %t && mkdir %t && %clang -O2 -g -c %s -o /dev/null -mllvm -tessel-export=%t
// RUN: FileCheck %s --check-prefix=OPENSCOP < %t/shift.1.openscop
// RUN: clang -O1 -g -S -emit-llvm %s -o %t.ll
// RUN: %opt -passes='print<tessel-scops>,print<tessel-deps>' -tessel-format=isl -disable-output %t.ll | FileCheck %s --check-prefix=ISL
void shift(long n, double A[][n + 2]) {
  for (long i = 0; i <= n; i++)
    for (long j = 0; j <= n; j++)
      A[i][j] = A[i + 1][j + 1];
}

// OPENSCOP: <OpenScop>
// OPENSCOP: DOMAIN
// OPENSCOP-NEXT: 4 5 2 0 0 1
// OPENSCOP: A[i][j] = A[i + 1][j + 1];
// OPENSCOP: </OpenScop>

// POLYLIB: # domain of S0
// POLYLIB-NEXT: 4 5
// POLYLIB-NEXT: # e/i i j n 1
// POLYLIB: # anti dependence from A[i + 1][j + 1] in S0 (line 13) to A[i][j] in S0 (line 13)
// POLYLIB: 0 -1 0 1 0 0 -1 # i' = i + 1

// ISL: [n] -> { S0[i, j] -> A[i + 1, j + 1] }
// ISL: [n] -> { S0[i, j] -> S0[i', j'] : i' = i + 1 and j' = j + 1
