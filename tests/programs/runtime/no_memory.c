// Linked with --wrap for each allocator that the kernels might use. The arrays come from calloc, which works.
#include "exercise.h"
#include <errno.h>

static void *fail(void) {
  errno = ENOMEM;
  return NULL;
}

void *__wrap_malloc(size_t bytes) { return fail(); }
void *__wrap_aligned_alloc(size_t alignment, size_t bytes) { return fail(); }
int __wrap_posix_memalign(void **result, size_t alignment, size_t bytes) { return ENOMEM; }

int main(void) {
  errno = EDOM;
  unsigned long long hash = exercise(150);
  printf("%016llx, errno %d\n", hash, *(volatile int *)&errno);
}
