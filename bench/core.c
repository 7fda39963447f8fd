// Measures a row of the table in poly/cost/src/cores.rs. Times are in cycles: a chain of integer sums is the clock.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if defined(__AVX512F__)
enum { BYTES = 64 };
#elif defined(__AVX__)
enum { BYTES = 32 };
#else
enum { BYTES = 16 };
#endif
#ifdef __aarch64__
#define IN_VECTOR "+w"
#else
#define IN_VECTOR "+v"
#endif
enum { LINE = 64, PAGE = 4096, ABREAST = 12, STEPS = 20000, ATTEMPTS = 9 };
typedef double Doubles __attribute__((vector_size(BYTES), aligned(8)));
typedef float Floats __attribute__((vector_size(BYTES)));
typedef int Ints __attribute__((vector_size(BYTES)));

static double seconds_per_cycle = 1;
static char *memory;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

// The least time that the statements take, for each of `count` events.
#define CYCLES(count, ...)                                                                                             \
  ({                                                                                                                   \
    double best = INFINITY;                                                                                            \
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {                                                             \
      double start = now();                                                                                            \
      __VA_ARGS__;                                                                                                     \
      best = fmin(best, now() - start);                                                                                \
    }                                                                                                                  \
    best / seconds_per_cycle / (count);                                                                                \
  })

// For each of ABREAST steps `x = update`, spread over this many independent chains.
#define CHAINS(Type, place, chains, update)                                                                            \
  CYCLES(STEPS *ABREAST, {                                                                                             \
    Type one = (Type){0} + 1, all[chains];                                                                             \
    __asm__ volatile("" : place(one));                                                                                 \
    for (int chain = 0; chain < chains; chain++) all[chain] = one;                                                     \
    for (int step = 0; step < STEPS; step++) {                                                                         \
      _Pragma("unroll") for (int at = 0; at < ABREAST; at++) {                                                         \
        Type x = all[at % chains];                                                                                     \
        x = (update);                                                                                                  \
        __asm__ volatile("" : place(x));                                                                               \
        all[at % chains] = x;                                                                                          \
      }                                                                                                                \
    }                                                                                                                  \
  })
#define LATENCY(Type, update) CHAINS(Type, IN_VECTOR, 1, update)
#define INTERVAL(Type, update) CHAINS(Type, IN_VECTOR, ABREAST, update)

// For one access, `stride` bytes after the last, in passes over `bytes`. Each pass starts one line further on.
#define SWEEP(Type, bytes, stride, offset, access)                                                                     \
  ({                                                                                                                   \
    long count = (bytes) / (stride), starts = (stride) / LINE + ((stride) < LINE), passes = starts + 500000 / count;   \
    CYCLES(count * passes, for (long pass = 0; pass < passes; pass++) {                                                \
      char *first = memory + (offset) + pass % starts * LINE;                                                          \
      _Pragma("unroll 8") for (long at = 0; at < count; at++) {                                                        \
        volatile Type *cell = (Type *)(first + at * (stride));                                                         \
        access;                                                                                                        \
      }                                                                                                                \
    });                                                                                                                \
  })
#define LOADS(Type, bytes, stride, offset) SWEEP(Type, bytes, stride, offset, (void)*cell)
#define STORES(Type, bytes, stride, offset) SWEEP(Type, bytes, stride, offset, *cell = (Type){0})

static void arithmetic(void) {
  printf("multiply_ports: %.1f\n", 1 / INTERVAL(Doubles, x * one + one));
  printf("add_ports: %.1f\n", 1 / INTERVAL(Doubles, x + one));
  printf("float_ports: %.1f\n", 1 / INTERVAL(Doubles, at % 2 ? x + one : x * one + one));
  printf("vector_ports: %.1f\n", 1 / INTERVAL(Ints, x + one));
  printf("int_multiply_passes: %.1f\n", INTERVAL(Ints, x * one) / INTERVAL(Doubles, x * one));
  printf("add_latency: %.1f\n", LATENCY(Doubles, x + one));
  printf("multiply_latency: %.1f\n", LATENCY(Doubles, x * one));
  printf("multiply_add_latency: %.1f\n", LATENCY(Doubles, x * one + one));
  printf("divide_latency: %.1f\n", LATENCY(Doubles, (one + 0.3) / x));
  printf("divide: [%.1f, %.1f] for %d bytes\n", INTERVAL(Floats, (one + 0.3f) / x), INTERVAL(Doubles, (one + 0.3) / x), BYTES);
  printf("square_root: [%.1f, %.1f]\n", INTERVAL(Floats, __builtin_elementwise_sqrt(x)),
         INTERVAL(Doubles, __builtin_elementwise_sqrt(x)));
  printf("int_divide: %.1f\n", CHAINS(int, "+r", ABREAST, 1000003 / (x + one) + one));
  printf("library_call: %.1f\n", INTERVAL(double, exp(-x)));
  volatile Doubles *cell = (Doubles *)memory;
  printf("forwarding_latency: %.1f\n", LATENCY(Doubles, (*cell = x, *cell)));
}

static void caches(void) {
  const long inside = 16 << 10, beyond[3] = {192 << 10, 4 << 20, 192 << 20}, row = 17 * LINE;
  double load = LOADS(Doubles, inside, BYTES, 0), store = STORES(Doubles, inside, BYTES, 0);
  printf("load_ports: %.1f\nstore_ports: %.1f\n", 1 / load, 1 / store);
  printf("split_line: [%.1f, %.1f]\n", LOADS(Doubles, inside, LINE, LINE - 8) / load - 1,
         STORES(Doubles, inside, LINE, LINE - 8) / store - 1);
  for (int level = 0; level < 3; level++) {
    double line = LOADS(Doubles, beyond[level], LINE, 0);
    printf("cache %d: bandwidth %.1f, missed_load %.1f, missed_store %.1f\n", level + 1, LINE / line,
           LOADS(double, beyond[level], row, 0) - line, STORES(double, beyond[level], row, 0) - 1.5 * line);
  }
  // One line of each page, spread over the sets, so that only the translations overflow.
  for (long pages = 512; pages <= 8192; pages *= 2)
    printf("a load in each of %ld pages: %.1f\n", pages, CYCLES(pages * 64, for (long at = 0; at < pages * 64; at++) {
             (void)*(volatile double *)(memory + (at & (pages - 1)) * (PAGE + LINE));
           }));
}

int main(void) {
  const long most = 200 << 20;
  memory = aligned_alloc(PAGE, most);
  if (!memory) return perror("core"), 1;
  memset(memory, 0, most);
  seconds_per_cycle = CHAINS(long, "+r", 1, x + one);
  printf("clock: %.2f GHz\n", 1e-9 / seconds_per_cycle);
  arithmetic();
  caches();
}
