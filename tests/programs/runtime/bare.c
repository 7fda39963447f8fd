// A program for Linux with no C library. Its exit status is 0 if a small product and a large one are right.
#include "matrices.h"

Product product;
static double cells[3 * 280 * 280];

static void leave(long status) {
#if defined(__x86_64__)
  __asm__ volatile("syscall" : : "a"(60), "D"(status));
#elif defined(__i386__)
  __asm__ volatile("int $0x80" : : "a"(1), "b"(status));
#elif defined(__aarch64__)
  __asm__ volatile("mov x0, %0; mov x8, 93; svc 0" : : "r"(status) : "x0", "x8");
#elif defined(__riscv)
  __asm__ volatile("mv a0, %0; li a7, 93; ecall" : : "r"(status) : "a0", "a7");
#endif
}

#if defined(__x86_64__) || defined(__i386__)
__attribute__((force_align_arg_pointer))
#endif
void _start(void) {
  leave(!product_is_right(product, 50, cells, 1) || !product_is_right(product, 280, cells, 2));
}
