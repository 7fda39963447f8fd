// Each program here has a kernel that is far larger than real ones in one respect.
#include <stdio.h>

// Expand F(10) F(11) and so on.
#define TEN(F, t) F(t##0) F(t##1) F(t##2) F(t##3) F(t##4) F(t##5) F(t##6) F(t##7) F(t##8) F(t##9)
#define SIXTY(F) TEN(F, 1) TEN(F, 2) TEN(F, 3) TEN(F, 4) TEN(F, 5) TEN(F, 6)

enum { N = 24, CELLS = 1 << 16 };
static unsigned pool[CELLS];

// Hidden from its caller, so that its arguments are known only at run time.
#define KERNEL __attribute__((noinline, weak))

static void run(void);

__attribute__((optnone)) int main(void) {
  unsigned hash = 1;
  for (int i = 0; i < CELLS; i++)
    pool[i] = i * 2654435761u;
  run();
  for (int i = 0; i < CELLS; i++)
    hash = (hash ^ pool[i]) * 16777619u;
  printf("%08x\n", hash);
}
