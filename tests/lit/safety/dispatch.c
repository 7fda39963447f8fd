// Where no CPU is named, a nest gets versions for wider vectors. None fuses what the baseline rounds twice.
//
// DEFINE: %{compile} = %clang -O2 --target=x86_64-linux-gnu -S %s -o %t.s
// RUN: %{compile} -Rpass=tessel 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: FileCheck %s --implicit-check-not=vfm --implicit-check-not=vfnm < %t.s
// RUN: %{compile} -ffp-contract=fast && FileCheck %s --implicit-check-not=vfm --implicit-check-not=vfnm < %t.s
//
// REMARK: remark: {{.*}} in 4 lanes{{.*}}; planned for AVX2, and again for AVX-512 and for older CPUs
// CHECK-LABEL: {{^}}product.tessel:
// CHECK-NOT:   {{%[yz]mm}}
// CHECK-LABEL: {{^}}product.tessel.avx2:
// CHECK-NOT:   %zmm
// CHECK:       vmulpd {{.*}}%ymm
// CHECK-NOT:   %zmm
// CHECK-LABEL: {{^}}product.tessel.avx512:
// CHECK:       vmulpd {{.*}}%zmm
//
// The option, a CPU, and any word on vectors switch that off.
// RUN: for flag in '-mllvm -tessel-dispatch=off' '-mllvm -tessel-vector-bytes=16' -march=nehalem -mno-avx \
// RUN:   -mprefer-vector-width=128; do %{compile} $flag && grep -q product.tessel %t.s && not grep cpuid %t.s || exit 1; done
void product(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}
