// Every function that Tessel makes is hardened and placed as its host is, and takes nothing that is the host's alone.
//
// DEFINE: %{ir} = %clang -O2 -mllvm -tessel-force -mllvm -tessel-parallel -mllvm -tessel-count -S -emit-llvm %s
// DEFINE: %{made} = sed -n 's/^define internal .*tessel.*) [^#]*\(#[0-9]*\).*/attributes \1 =/p' %t.ll | grep -Ff - %t.ll
//
// RUN: %{ir} -o %t.ll --target=x86_64-linux-gnu -fstack-protector-strong -fsanitize=safe-stack -fcf-protection \
// RUN:   -mspeculative-load-hardening -mfunction-return=thunk-extern -mretpoline -fzero-call-used-regs=used \
// RUN:   -fstack-clash-protection -fno-omit-frame-pointer -falign-functions=64 -pg
// RUN: grep '^define' %t.ll | FileCheck %s --check-prefix=PLACED
// RUN: grep '^define' %t.ll | not grep -v 'section "fast_text" align 64'
// RUN: %{made} > %t.made && test -s %t.made
// RUN: for kept in sspstrong safestack speculative_load_hardening fn_ret_thunk_extern retpoline-indirect-calls \
// RUN:   zero-call-used-regs probe-stack '"frame-pointer"="all"'; do not grep -v $kept %t.made || exit 1; done
// RUN: not grep -E 'nocf_check|dontcall|instrument-function|min-legal' %t.made
//
// RUN: %{ir} -o %t.ll --target=aarch64-linux-gnu -mbranch-protection=standard -fsanitize=shadow-call-stack -ffixed-x18
// RUN: %{made} > %t.made && test -s %t.made
// RUN: for kept in branch-target-enforcement sign-return-address shadowcallstack reserve-x18; do \
// RUN:   not grep -v $kept %t.made || exit 1; done
//
// PLACED-DAG: @product.tessel(
// PLACED-DAG: @product.tessel.thread(
// PLACED-DAG: @tessel.scratch.take.
// PLACED-DAG: @tessel.scratch.give.
// PLACED-DAG: @tessel.scratch.unmap(
// PLACED-DAG: @tessel.rows_are_apart.
// PLACED-DAG: @tessel.traps_are_off.
// PLACED-DAG: @tessel.count.print(

#ifdef __x86_64__
__attribute__((nocf_check))
#endif
__attribute__((section("fast_text"), warning("not to be called")))
void product(int n, double **c, double **a, double **b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}
