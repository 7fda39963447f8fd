// Without debug information, each nest still gets a remark of its own, which says where it is.
// RUN: clang -O1 -S -emit-llvm %s -o %t.ll
// RUN: %opt -passes=tessel -pass-remarks-missed=tessel -disable-output %t.ll 2>&1 | FileCheck %s

// CHECK: not optimized: {{.*}} (nest 1 of 'twice')
// CHECK: not optimized: {{.*}} (nest 2 of 'twice')
// CHECK-NOT: remark
void twice(int n, volatile double *a) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[j] = i;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i] = j;
}
