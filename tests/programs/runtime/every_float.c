// Compares expf and logf in a nest with libm's own, on every float or on every STRIDE-th, and prints for each the
// numbers of operands, of wrong results and of wrong errnos, and the nest's calls of libm. Link with --wrap for both.
// Usage: every_float [STRIDE [upward | other-libm]]
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 4, COLUMNS = 64, CELLS = ROWS * COLUMNS };

#define NEST(name, function)                                                                                           \
  __attribute__((noinline, weak)) void name(int rows, int columns, const float *x, float *y) {                         \
    for (int i = 0; i < rows; i++)                                                                                     \
      for (int j = 0; j < columns; j++) y[i * columns + j] = function(x[i * columns + j]);                             \
  }
NEST(exponentials, expf)
NEST(logarithms, logf)

static volatile long calls;
static int is_other_libm;

// The other libm is less exact.
static float blurred(float y) {
  uint32_t bits;
  memcpy(&bits, &y, sizeof y);
  bits ^= is_other_libm && isnormal(y) && bits % 16 == 3;
  memcpy(&y, &bits, sizeof y);
  return y;
}

float __real_expf(float), __real_logf(float);
float __wrap_expf(float x) { return calls++, blurred(__real_expf(x)); }
float __wrap_logf(float x) { return calls++, blurred(__real_logf(x)); }

struct check {
  const char *name;
  void (*volatile nest)(int, int, const float *, float *);
  float (*volatile scalar)(float);
  float least, most; // of the operands whose calls are counted
  long operands, results, errnos, counted, calls;
};

static void compare(struct check *check, const float *x) {
  float got[CELLS], wanted[CELLS];
  int is_counted = 1;
  errno = 0;
  for (int i = 0; i < CELLS; i++) wanted[i] = check->scalar(x[i]);
  int wanted_errno = errno;
  errno = calls = 0;
  check->nest(ROWS, COLUMNS, x, got);
  check->errnos += errno != wanted_errno;
  for (int i = 0; i < CELLS; i++) {
    check->results += memcmp(&got[i], &wanted[i], sizeof(float)) && !(isnan(got[i]) && isnan(wanted[i]));
    is_counted &= check->least <= x[i] && x[i] <= check->most;
  }
  check->operands += CELLS;
  if (is_counted) check->counted += CELLS, check->calls += calls;
}

static int run(struct check check, uint32_t stride) {
  static const float special[] = {0, -0.f, 1, -1, INFINITY, -INFINITY, NAN, 1e-40f, 87.5f, 89, -100, -104, -1e9f};
  enum { SPECIALS = sizeof special / sizeof *special };
  float x[CELLS];
  for (uint64_t bits = 0; bits >> 32 == 0;) {
    for (int i = 0; i < CELLS; i++, bits += stride) memcpy(&x[i], &(uint32_t){bits}, sizeof(float));
    compare(&check, x);
  }
  // Each pair of special operands, in one vector among ordinary ones.
  for (int pair = 0; pair < SPECIALS * SPECIALS; pair++) {
    for (int i = 0; i < CELLS; i++) x[i] = 20 + i / 7.f;
    x[65] = special[pair / SPECIALS], x[66] = special[pair % SPECIALS];
    compare(&check, x);
  }
  printf("%s operands=%ld results=%ld errnos=%ld calls=%.2f%%\n", check.name, check.operands, check.results,
         check.errnos, 100.0 * check.calls / check.counted);
  return check.results || check.errnos;
}

int main(int argc, char **argv) {
  uint32_t stride = argc > 1 && atoi(argv[1]) > 0 ? atoi(argv[1]) : 1;
  if (argc > 2 && !strcmp(argv[2], "upward")) fesetround(FE_UPWARD);
  is_other_libm = argc > 2 && !strcmp(argv[2], "other-libm");
  int failed = run((struct check){"expf", exponentials, __wrap_expf, -87, 87}, stride);
  return failed | run((struct check){"logf", logarithms, __wrap_logf, 4, INFINITY}, stride);
}
