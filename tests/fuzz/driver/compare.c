// Usage: compare SOURCE PLAIN.so TESSEL.so [errno] [traps] [heap]
//
// Runs both builds of each kernel on equal data between unmapped pages, and compares all memory. The further words add
// checks. Prints `NAME ok` or `NAME FAULT CALL DETAIL`; the fault `Invalid` means that the plain build failed.
#define _GNU_SOURCE
#include "calls.h"

#include <err.h>
#include <errno.h>
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LIMIT_SECONDS = 10, TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };

static int checks_errno, checks_traps, checks_heap;

// Shared with the child, so that the parent can say where it died.
static volatile struct { int call, is_plain; } *progress;

// What a call leaves behind, beside its arrays.
struct effects {
  int error, exceptions;
  long allocations;
};

static _Thread_local volatile long allocations;
void *__libc_malloc(size_t);
void *malloc(size_t bytes) {
  allocations++;
  return __libc_malloc(bytes);
}

// `traps` are the exceptions that end the process. Under qemu-user none does.
static struct effects execute(entry *kernel, const struct call *call, struct memory *memory, int traps) {
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(traps);
  errno = allocations = 0;
  kernel(call->values, memory->arguments, call->alpha);
  struct effects effects = {errno, fetestexcept(TRAPS), allocations};
  fedisableexcept(traps);
  return effects;
}

static sigjmp_buf followed_null;
static void on_fault(int signal) { siglongjmp(followed_null, signal); }

// Whether a null pointer is followed can depend on the data. The call is valid if the plain build follows none.
static int is_valid(entry *plain, const struct program *program, const struct call *call) {
  int has_null = 0;
  for (int i = 0; i < program->array_count; i++) has_null |= call->arrays[i].is_missing;
  if (!has_null) return 1;
  static struct memory memory;
  memory = prepare(program, call);
  signal(SIGSEGV, on_fault);
  volatile int has_returned = 0;
  if (sigsetjmp(followed_null, 1) == 0) execute(plain, call, &memory, 0), has_returned = 1;
  signal(SIGSEGV, SIG_DFL);
  release(&memory);
  return has_returned;
}

static int is_nan(const char *cell, const struct array *array) {
  return array->is_float && (array->width == 4 ? __builtin_isnan(*(float *)cell) : __builtin_isnan(*(double *)cell));
}

// The offset of the first cell that differs, or -1. The sign and the payload of a NaN may differ.
static long first_difference(struct buffer a, struct buffer b, const struct array *array) {
  if (a.bytes == 0 || memcmp(a.pages, b.pages, a.bytes) == 0) return -1;
  for (size_t at = 0; at < a.bytes; at += array->width) {
    const char *x = a.pages + at, *y = b.pages + at;
    if (memcmp(x, y, array->width) != 0 && !(is_nan(x, array) && is_nan(y, array))) return at;
  }
  return -1;
}

#define FAIL(fault, format, ...) \
  (printf("%s " fault " %d " format "\n", program->name, progress->call, __VA_ARGS__), exit(0))

// Returns how many more blocks the new code allocated. Any other fault ends the process.
static long compare(entry *plain, entry *tessel, const struct program *program, const struct call *call, int may_trap) {
  progress->is_plain = 1;
  if (!is_valid(plain, program, call)) return 0;
  struct memory wanted = prepare(program, call), found = prepare(program, call);
  struct effects want = execute(plain, call, &wanted, 0);
  progress->is_plain = 0;
  struct effects got = execute(tessel, call, &found, may_trap ? TRAPS & ~want.exceptions : 0);
  for (int i = 0; i < program->array_count; i++) {
    struct buffer buffer = wanted.buffers[i];
    long at = first_difference(buffer, found.buffers[i], &call->arrays[i]);
    if (at >= 0) FAIL("Bits", "element %ld of a%d differs", (buffer.pages + at - buffer.data) / call->arrays[i].width, i);
  }
  if (checks_errno && want.error != got.error) FAIL("Errno", "errno is %d, not %d", got.error, want.error);
  release(&wanted), release(&found);
  return got.allocations - want.allocations;
}

static void check(entry *plain, entry *tessel, const struct program *program) {
  setrlimit(RLIMIT_CPU, &(struct rlimit){LIMIT_SECONDS, LIMIT_SECONDS});
  int allocating_call = -1;
  for (progress->call = 0; progress->call < program->call_count; progress->call++) {
    const struct call *call = &program->calls[progress->call];
    if (compare(plain, tessel, program, call, 0) > 0) allocating_call = progress->call;
    // A guard may choose the original nest when traps are on, so they get a run of their own.
    if (checks_traps && call->seed % 2 == 0) compare(plain, tessel, program, call, 1);
  }
  if (checks_heap && allocating_call >= 0) printf("%s Heap %d it called malloc\n", program->name, allocating_call);
  else printf("%s ok\n", program->name);
}

int main(int count, char **arguments) {
  if (count < 4) errx(2, "usage: compare SOURCE PLAIN.so TESSEL.so [errno] [traps] [heap]");
  for (int i = 4; i < count; i++) {
    checks_errno |= strcmp(arguments[i], "errno") == 0;
    checks_traps |= strcmp(arguments[i], "traps") == 0;
    checks_heap |= strcmp(arguments[i], "heap") == 0;
  }
  static struct program programs[MAX_PROGRAMS];
  int program_count = read_programs(arguments[1], programs);
  progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (progress == MAP_FAILED) err(1, "mmap");
  for (const struct program *program = programs; program < programs + program_count; program++) {
    entry *plain = find_entry(arguments[2], program), *tessel = find_entry(arguments[3], program);
    fflush(stdout);
    if (fork() == 0) return check(plain, tessel, program), 0;
    int status;
    if (wait(&status) < 0) err(1, "wait");
    if (status == 0) continue;
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    const char *fault = progress->is_plain ? "Invalid" : signal == SIGFPE ? "Trap" : "Signal";
    printf("%s %s %d %s\n", program->name, fault, progress->call, signal ? strsignal(signal) : "exited");
  }
}
