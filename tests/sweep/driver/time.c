// Usage: time SOURCE KERNEL CALL SECONDS LIBRARY.so...
//
// Times one call of a kernel in each library, in turn and on the same memory, for about SECONDS in all.
// Prints each library with its least nanoseconds a call. The clock is the thread's, which stops while others run.
#include "calls.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_LIBRARIES = 16, MIN_ROUNDS = 2, MAX_ROUNDS = 15 };

// Long enough to hide the cost of the clock, and short enough that most samples escape an interrupt.
static const double SAMPLE_SECONDS = 3e-4;

static const struct call *call;
static struct memory memory;
// The first contents of the buffers that must be put back before each call.
static char *originals[MAX_ARRAYS];
static int restored[MAX_ARRAYS], restored_count;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

// Repeated calls drive values toward 0. Subnormals would then slow both builds by more than they differ.
static void flush_subnormals(void) {
#ifdef __x86_64__
  enum { FLUSH_RESULTS = 0x8000, FLUSH_OPERANDS = 0x40 };
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | FLUSH_RESULTS | FLUSH_OPERANDS);
#endif
}

static size_t bytes_of(int array) { return call->arrays[array].length * call->arrays[array].width; }

// What a kernel writes can change how long its next call takes: in a matrix that it factorizes, or in cells it tests.
static void keep_originals(const struct program *program) {
  for (int i = 0; i < program->array_count; i++) {
    const struct array *array = &call->arrays[i];
    if (!array->is_written || !(array->is_dominant || array->nonzero_percent < 100)) continue;
    if (!(originals[i] = malloc(bytes_of(i) + 1))) err(1, "malloc");
    memcpy(originals[i], memory.buffers[i].data, bytes_of(i));
    restored[restored_count++] = i;
  }
}

// The seconds of one call. With no kernel, those of putting the buffers back.
static double sample(entry *kernel, long repeats) {
  double start = now();
  for (long repeat = 0; repeat < repeats; repeat++) {
    for (int i = 0; i < restored_count; i++)
      memcpy(memory.buffers[restored[i]].data, originals[restored[i]], bytes_of(restored[i]));
    if (kernel) kernel(call->values, memory.arguments, call->alpha);
  }
  return (now() - start) / repeats;
}

// Finds how many calls make a sample, and returns the last sample that it took.
static double calibrate(entry *kernel, long *repeats) {
  for (*repeats = 1;; *repeats *= 3) {
    double seconds = sample(kernel, *repeats);
    if (seconds * *repeats >= SAMPLE_SECONDS) return seconds;
  }
}

int main(int count, char **arguments) {
  int library_count = count - 5;
  if (library_count < 1 || library_count > MAX_LIBRARIES) errx(2, "usage: time SOURCE KERNEL CALL SECONDS LIBRARY.so...");
  static struct program programs[MAX_PROGRAMS];
  const struct program *program = programs, *end = programs + read_programs(arguments[1], programs);
  while (program < end && strcmp(program->name, arguments[2]) != 0) program++;
  int index = atoi(arguments[3]);
  if (program == end || index < 0 || index >= program->call_count) errx(2, "%s has no call %d", arguments[2], index);
  char **libraries = arguments + 5;

  call = &program->calls[index];
  memory = prepare(program, call);
  keep_originals(program);
  flush_subnormals();
  entry *kernels[MAX_LIBRARIES];
  long repeats[MAX_LIBRARIES];
  double least[MAX_LIBRARIES], restoring = restored_count ? INFINITY : 0, deadline = now() + atof(arguments[4]);
  for (int i = 0; i < library_count; i++) {
    kernels[i] = find_entry(libraries[i], program);
    // The first call pays for page faults, which can make it look long enough for a sample.
    calibrate(kernels[i], &repeats[i]);
    least[i] = calibrate(kernels[i], &repeats[i]);
  }
  for (int round = 1; round < MIN_ROUNDS || (round < MAX_ROUNDS && now() < deadline); round++) {
    for (int i = 0; i < library_count; i++) least[i] = fmin(least[i], sample(kernels[i], repeats[i]));
    if (restored_count) restoring = fmin(restoring, sample(NULL, repeats[0]));
  }
  // Putting the buffers back overlaps with the call, so the difference can be too small. It keeps a quarter at least.
  for (int i = 0; i < library_count; i++) printf("%s %.2f\n", libraries[i], 1e9 * fmax(least[i] - restoring, least[i] / 4));
}
