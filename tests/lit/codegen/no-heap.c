// Under -tessel-no-alloc, and in freestanding code, the new code needs no symbol, makes no system call, and has a small frame.
//
// DEFINE: %{flags} =
// DEFINE: %{check} = %clang -O2 -w -mllvm -tessel-force %{flags} -fstack-usage -c %s -o %t.o \
// DEFINE:   && llvm-nm %t.o > %t.symbols && FileCheck %s < %t.symbols && not grep ' U ' %t.symbols \
// DEFINE:   && llvm-objdump -d %t.o > %t.code && not grep -wE 'syscall|svc|ecall' %t.code \
// DEFINE:   && awk '$2 > 6144 { exit 1 }' %t.su
//
// REDEFINE: %{flags} = -mllvm -tessel-no-alloc -mllvm -tessel-parallel -march=x86-64-v3
// RUN: %{check}
// REDEFINE: %{flags} = -ffreestanding --target=aarch64-linux-gnu -moutline-atomics
// RUN: %{check}
// REDEFINE: %{flags} = -ffreestanding --target=i686-linux-gnu -msse2 -mfpmath=sse -fno-pic
// RUN: %{check}
// REDEFINE: %{flags} = --target=riscv32-unknown-elf -march=rv32imfd
// RUN: %{check}
//
// CHECK-DAG: product.tessel
// CHECK-DAG: rows.tessel
void product(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void rows(int n, int **c, int **a) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      c[i][j] += a[i][j];
}
