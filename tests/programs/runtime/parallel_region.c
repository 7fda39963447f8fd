// The kernels are called from the user's own parallel region.
#include "exercise.h"

int main(void) {
  unsigned long long hashes[4];
#pragma omp parallel for
  for (int i = 0; i < 4; i++)
    hashes[i] = exercise(130 + 7 * i);
  for (int i = 0; i < 4; i++)
    printf("%016llx\n", hashes[i]);
}
