// The machine follows the target and the function's own features, and the command line beats the environment.
// DEFINE: %{log} = env TESSEL_LOG=debug %clang -O2 -mllvm -tessel-force -mllvm -tessel-dispatch=off -S -emit-llvm %s -o /dev/null

// RUN: %{log} --target=x86_64-linux-gnu 2>&1 | FileCheck %s --check-prefix=SSE
// SSE: name=scale}{{.*}}vector_bytes=16 preferred=16 registers=16 fused=false core="generic" {{.*}} other_cores=["AMD Zen", "Intel server"]
// SSE: name=scale}: close time.busy=
// SSE: name=wide}{{.*}}vector_bytes=32 preferred=32 registers=16 fused=true

// RUN: %{log} --target=x86_64-linux-gnu -march=x86-64-v4 2>&1 | FileCheck %s --check-prefix=AVX512
// AVX512: vector_bytes=64 preferred=32 registers=32 fused=true

// RUN: %{log} --target=x86_64-linux-gnu -march=x86-64-v4 -mprefer-vector-width=256 2>&1 | FileCheck %s --check-prefix=HALF
// HALF: vector_bytes=32 preferred=32 registers=32

// RUN: %{log} --target=aarch64-linux-gnu 2>&1 | FileCheck %s --check-prefix=NEON
// NEON: vector_bytes=16 preferred=16 registers=32 fused=true core="generic" {{.*}} other_cores=["Arm Neoverse"]

// A CPU's name selects its row of the table of cores, and no other.
// RUN: (for cpu in znver3 znver4 znver5 sapphirerapids alderlake; do %{log} --target=x86_64-linux-gnu -march=$cpu; done; \
// RUN:   %{log} --target=aarch64-linux-gnu -mcpu=neoverse-v2) 2>&1 | grep 'name=scale.*core=' | FileCheck %s --check-prefix=ROW
// ROW:      core="AMD Zen" caches=[32768, 524288, 16777216] other_cores=[]
// ROW-NEXT: core="AMD Zen 4" {{.*}} other_cores=[]
// ROW-NEXT: core="AMD Zen 5" {{.*}} other_cores=[]
// ROW-NEXT: core="Intel server" {{.*}} other_cores=[]
// ROW-NEXT: core="Intel client" {{.*}} other_cores=[]
// ROW-NEXT: core="Arm Neoverse" {{.*}} other_cores=[]

// RUN: env TESSEL_OPTIONS='-tessel-l1=4K -tessel-l2=1M' %{log} -mllvm -tessel-l2=65536 -mllvm -tessel-l3=2M \
// RUN:   -mllvm -tessel-vector-bytes=128 2>&1 | FileCheck %s --check-prefix=GIVEN
// GIVEN: vector_bytes=128 {{.*}} caches=[4096, 65536, 2097152]

void scale(int n, double *a) {
  for (int i = 0; i < n; i++)
    a[i] *= 2;
}

#ifdef __x86_64__
__attribute__((target("avx2,fma"))) void wide(int n, double *a) {
  for (int i = 0; i < n; i++)
    a[i] *= 2;
}
#endif
