// For a nest that is not affine, the report shows what the run looked like.
// RUN: tessel check %s | FileCheck %s

#define KERNEL __attribute__((weak)) void

// CHECK:      refused.c:[[#@LINE+6]]: gather: not optimized: {{.*}}subscript
// CHECK:        trace: {{[0-9]+}} accesses, regular and affine
// CHECK-NEXT:     for i0 = 0 to 144
// CHECK-NEXT:       val load@{{.*}} + 4*i0
// CHECK-NEXT:       val load@{{.*}} + 8*i0
KERNEL gather(int n, const int *index, const double *from, double *to) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) to[i * n + j] = from[index[i * n + j]];
}

// CHECK:      packed: not optimized:
// CHECK:        regular and polynomial
// CHECK:          val store@{{.*}} + 8*i0~2 + 8*i1
KERNEL packed(int n, const double *from, double *to) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) to[i * (i + 1) / 2 + j] = 2 * from[i * n + j];
}

// CHECK:      scatter: not optimized:
// CHECK:        accesses, irregular
// CHECK:        load@[[#@LINE+5]]:{{[0-9]+}} alone: regular and affine
// CHECK:        store@[[#@LINE+4]]:{{[0-9]+}} alone: irregular
// CHECK:      0 failed, {{.*}} 3 not optimized
KERNEL scatter(int n, const int *index, double *to) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) to[index[i * n + j]] = j;
}

int index_of[144];
double a[144], b[144];

int main(void) {
  for (int i = 0; i < 144; i++) index_of[i] = i;
  gather(12, index_of, a, b);
  packed(12, a, b);
  for (unsigned i = 0, state = 1; i < 144; i++) index_of[i] = ((state = state * 69069 + 1) >> 16) % 144;
  scatter(12, index_of, b);
}
