#include "exercise.h"

int main(void) { printf("%016llx %016llx\n", exercise(37), exercise(150)); }
