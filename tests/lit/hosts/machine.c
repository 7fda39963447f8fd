// The machine follows the target and the function's own features, and the command line beats the environment.
// DEFINE: %{log} = env TESSEL_LOG=debug %clang -O2 -mllvm -tessel-force -S -emit-llvm %s -o /dev/null

// RUN: %{log} --target=x86_64-linux-gnu 2>&1 | FileCheck %s --check-prefix=SSE
// SSE: name=scale}{{.*}}vector_bytes: 16, {{.*}} vector_registers: 16, fused_multiply_add: false, l1_bytes: 32768, l2_bytes: 262144
// SSE: name=scale}: close time.busy=
// SSE: name=wide}{{.*}}vector_bytes: 32, {{.*}} vector_registers: 16, fused_multiply_add: true, l1_bytes: 32768, l2_bytes: 524288

// RUN: %{log} --target=x86_64-linux-gnu -march=x86-64-v4 2>&1 | FileCheck %s --check-prefix=AVX512
// AVX512: { vector_bytes: 64, preferred_vector_bytes: 32, vector_registers: 32, fused_multiply_add: true

// RUN: %{log} --target=x86_64-linux-gnu -march=x86-64-v4 -mprefer-vector-width=256 2>&1 | FileCheck %s --check-prefix=HALF
// HALF: { vector_bytes: 32, preferred_vector_bytes: 32, vector_registers: 32

// RUN: %{log} --target=aarch64-linux-gnu 2>&1 | FileCheck %s --check-prefix=NEON
// NEON: vector_bytes: 16, {{.*}} vector_registers: 32, fused_multiply_add: true

// RUN: env TESSEL_OPTIONS='-tessel-l1=4K -tessel-l2=1M' %{log} -mllvm -tessel-l2=65536 -mllvm -tessel-l3=2M \
// RUN:   -mllvm -tessel-vector-bytes=128 2>&1 | FileCheck %s --check-prefix=GIVEN
// GIVEN: vector_bytes: 128, {{.*}} l1_bytes: 4096, l2_bytes: 65536, l3_bytes: 2097152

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
