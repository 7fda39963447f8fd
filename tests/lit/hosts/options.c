// Every wrong value names its option and what would be right, on the command line and in the environment.
// DEFINE: %{wrong} = not %clang -O2 -c %s -o /dev/null -mllvm

// RUN: %{wrong} -tessel-mpib=often 2>&1 | FileCheck %s --check-prefix=MPIB
// MPIB: tessel-mpib option: expected auto, always or never, not 'often'
// RUN: %{wrong} -tessel-force=yes 2>&1 | FileCheck %s --check-prefix=SWITCH
// SWITCH: tessel-force option: expected true or false, not 'yes'
// RUN: %{wrong} '-tessel-only=(' 2>&1 | FileCheck %s --check-prefix=REGEX
// REGEX: tessel-only option: '(' is not a regular expression
// RUN: %{wrong} -tessel-limit=-1 2>&1 | FileCheck %s --check-prefix=LIMIT
// LIMIT: tessel-limit option: expected a whole number, 0 or more, not '-1'
// RUN: %{wrong} -tessel-vector-bytes=24 2>&1 | FileCheck %s --check-prefix=VECTOR
// VECTOR: tessel-vector-bytes option: expected 16, 32, 64 or 128, not '24'
// RUN: %{wrong} -tessel-l2=99999999999999999M 2>&1 | FileCheck %s --check-prefix=CACHE
// CACHE: tessel-l2 option: expected a size from 256 bytes to 2048M, such as 32768, 512K or 16M
// RUN: %{wrong} -tessel-tile=0 2>&1 | FileCheck %s --check-prefix=TILE
// TILE: tessel-tile option: expected a number from 1 to 65536, not '0'
// RUN: %{wrong} -tessel-schedule=%t.missing 2>&1 | FileCheck %s --check-prefix=SCHEDULE
// SCHEDULE: tessel-schedule option: cannot read '{{.*}}.missing': No such file
// RUN: %{wrong} -tessel-report=%t.missing 2>&1 | FileCheck %s --check-prefix=REPORT
// REPORT: tessel-report option: expected a directory that exists

// RUN: env TESSEL_OPTIONS=-tessel-mpib=often not %clang -O2 -c %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=MPIB
// RUN: env TESSEL_OPTIONS=-tessel-fast not %clang -O2 -c %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: in TESSEL_OPTIONS: there is no option '-tessel-fast'; there are -tessel-force,
// RUN: env TESSEL_LOG=loud %clang -O2 -c %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=LOG
// LOG: TESSEL_LOG is 'loud', but should be off, error, warn, info, debug or trace

void scale(int n, double *a) {
  for (int i = 0; i < n; i++)
    a[i] *= 2;
}
