// Where the plain build rounds in a way that new loops could not repeat, the nest is left alone. The flag that the
// remark names unlocks it.
//
// DEFINE: %{flags} =
// DEFINE: %{cure} =
// DEFINE: %{cc} = %clang -O3 -mllvm -tessel-force -Rpass=tessel -Rpass-missed=tessel -S -o /dev/null %s %{flags}
// DEFINE: %{check} = %{cc} 2>&1 | grep -- 'not optimized: .*%{cure}' && %{cc} %{cure} 2>&1 | FileCheck %s
// CHECK-NOT: not optimized
// CHECK:     [-Rpass=tessel]
// CHECK-NOT: not optimized
//
// REDEFINE: %{flags} = --target=aarch64-linux-gnu -DTERM='a[i][j] * x[j]'
// REDEFINE: %{cure} = -ffp-contract=off
// RUN: %{check}
// REDEFINE: %{flags} = --target=x86_64-linux-gnu -march=znver3 -O2 -ffp-contract=fast -DSHORT_SUM
// RUN: %{check}
// REDEFINE: %{flags} = --target=x86_64-linux-gnu -march=znver3 -freciprocal-math -DCELL='a[i][j] / x[j]'
// REDEFINE: %{cure} = -fno-reciprocal-math
// RUN: %{check}
// REDEFINE: %{flags} = --target=x86_64-linux-gnu -fno-math-errno -freciprocal-math -fno-vectorize -DTERM='x[j] / (x[i] * __builtin_sqrtf(a[i][j]))'
// RUN: %{check}
// REDEFINE: %{flags} = --target=x86_64-linux-gnu -fno-math-errno -fapprox-func -DCELL='__builtin_sqrtf(a[i][j])'
// REDEFINE: %{cure} = -fno-approx-func
// RUN: %{check}
// REDEFINE: %{flags} = --target=x86_64-linux-gnu -fno-math-errno -fveclib=libmvec -DCELL='__builtin_expf(a[i][j])'
// REDEFINE: %{cure} = -fveclib=none
// RUN: %{check}
// REDEFINE: %{flags} = --target=i686-linux-gnu -mno-sse -DTERM='a[i][j] * x[j]'
// REDEFINE: %{cure} = -msse2 -mfpmath=sse
// RUN: %{check}
// REDEFINE: %{flags} = --target=armv7a-linux-gnueabihf -mfpu=neon -DTERM='a[i][j] * x[j]'
// REDEFINE: %{cure} = -ffast-math
// RUN: %{check}

#ifdef SHORT_SUM
// LLVM unrolls the loop over k after Tessel has run, and then fuses the first product in place of the second.
void kernel(int n, float a[restrict][1000], const float *restrict x, float b[restrict][1000]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 200; j++) {
      float sums[4];
      for (int l = 0; l < 4; l++) sums[l] = a[i][4 * j + l + 11] * x[11];
      for (int k = 0; k < 11; k++)
        for (int l = 0; l < 4; l++) sums[l] += (a[i][4 * j + l + k] + a[i][4 * j + l + 22 - k]) * x[k];
      for (int l = 0; l < 4; l++) b[4 * j + l][i] = sums[l];
    }
}
#else
void kernel(int n, float a[restrict][1000], const float *restrict x, float *restrict y) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
#ifdef TERM
      y[i] += TERM;
#else
      a[i][j] = CELL;
#endif
}
#endif
