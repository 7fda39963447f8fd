// Runs both versions of each kernel on equal data between unmapped pages, and compares all memory and errno.
// Prints `NAME ok`, `NAME wrong CALL DETAIL` or `NAME invalid CALL DETAIL`; the last means that the reference failed.
#include "driver.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_PROGRAMS = 256, GUARD_BYTES = 1 << 20, LIMIT_SECONDS = 10 };

static struct program programs[MAX_PROGRAMS];
static int program_count;

// Shared with the child, so that the parent can say where it died.
static volatile struct { int call, is_reference; } *progress;

struct buffer {
  char *pages, *data;
  size_t bytes;
};

struct memory {
  struct buffer buffers[MAX_ARRAYS], tables[MAX_ARRAYS];
  int error;
};

void add_program(struct program program) { programs[program_count++] = program; }

static u64 next_random(u64 *state) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return *state ^ *state >> 32;
}

static void *map(size_t bytes, int protection, int sharing) {
  void *pages = mmap(NULL, bytes, protection, sharing | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    perror("mmap");
    abort();
  }
  return pages;
}

static struct buffer guarded(size_t bytes, int at_end) {
  size_t page = sysconf(_SC_PAGESIZE), rounded = (bytes + page - 1) / page * page;
  char *pages = (char *)map(rounded + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE) + GUARD_BYTES;
  mprotect(pages, rounded, PROT_READ | PROT_WRITE);
  return (struct buffer){pages, at_end ? pages + rounded - bytes : pages, rounded};
}

static void release(struct buffer buffer) {
  if (buffer.pages) munmap(buffer.pages - GUARD_BYTES, buffer.bytes + 2 * GUARD_BYTES);
}

static void store_float(char *cell, int width, double value) {
  if (width == 4) *(float *)cell = value;
  else *(double *)cell = value;
}

static double load_float(const char *cell, int width) { return width == 4 ? *(float *)cell : *(double *)cell; }

static void fill(struct buffer buffer, const struct array *array, long magnitude, u64 *state) {
  for (char *cell = buffer.pages; cell < buffer.pages + buffer.bytes; cell += array->width) {
    u64 bits = next_random(state);
    if (array->is_float) {
      store_float(cell, array->width, bits % 61 == 0 ? -0.0 : (double)(i64)bits * 0x1p-63);
    } else {
      if (magnitude) bits = 1 + bits % magnitude;
      memcpy(cell, &bits, array->width);
    }
  }
}

// Rows lie in memory in rising, falling or shuffled order.
static struct buffer row_table(char *data, const struct array *array, u64 *state) {
  struct buffer table = guarded(array->rows * sizeof(char *), next_random(state) & 1);
  char **rows = (char **)table.data;
  int order = next_random(state) % 3;
  for (long i = 0; i < array->rows; i++) {
    long other = order == 2 ? next_random(state) % (i + 1) : i;
    rows[i] = rows[other];
    rows[other] = data + (order == 1 ? array->rows - 1 - i : i) * array->stride * array->width;
  }
  mprotect(table.pages, table.bytes, PROT_READ);
  return table;
}

static void *place(const struct program *program, const struct call *call, int index, struct memory *memory) {
  const struct array *array = &call->arrays[index];
  u64 state = (u64)call->seed * MAX_ARRAYS + index;
  if (array->buffer == index) {
    memory->buffers[index] = guarded(array->length * array->width, next_random(&state) >> 20 & 1);
    fill(memory->buffers[index], array, program->magnitude, &state);
  }
  char *data = memory->buffers[array->buffer].data + array->offset * array->width;
  if (array->is_table) memory->tables[index] = row_table(data, array, &state);
  char **table = (char **)memory->tables[index].data;
  for (long i = 0; array->is_dominant && i < array->rows && i < array->stride; i++) {
    char *row = table ? table[i] : data + i * array->stride * array->width;
    struct buffer buffer = memory->buffers[array->buffer];
    if (row + i * array->width < buffer.pages + buffer.bytes)
      store_float(row + i * array->width, array->width, array->rows + 1.3);
  }
  return table ? (void *)table : data;
}

static struct memory execute(const struct program *program, const struct call *call, int is_reference) {
  struct memory memory = {0};
  void *arrays[MAX_ARRAYS];
  int is_written[MAX_ARRAYS] = {0};
  progress->is_reference = 1;
  for (int i = 0; i < program->array_count; i++) {
    arrays[i] = place(program, call, i, &memory);
    is_written[call->arrays[i].buffer] |= call->arrays[i].is_written;
  }
  for (int i = 0; i < program->array_count; i++)
    if (!is_written[i]) mprotect(memory.buffers[i].pages, memory.buffers[i].bytes, PROT_READ);
  progress->is_reference = is_reference;
  errno = 0;
  program->invoke(is_reference, call->values, arrays);
  memory.error = errno;
  return memory;
}

// The sign and the payload of a NaN may differ.
static int same_cell(const char *a, const char *b, const struct array *array) {
  if (memcmp(a, b, array->width) == 0) return 1;
  return array->is_float && __builtin_isnan(load_float(a, array->width)) &&
         __builtin_isnan(load_float(b, array->width));
}

static int agrees(const struct program *program, int index) {
  const struct call *call = &program->calls[index];
  struct memory want = execute(program, call, 1), got = execute(program, call, 0);
  if (want.error != got.error) {
    printf("%s wrong %d errno is %d, not %d\n", program->name, index, got.error, want.error);
    return 0;
  }
  for (int i = 0; i < program->array_count; i++) {
    struct buffer a = want.buffers[i], b = got.buffers[i];
    int width = call->arrays[i].width;
    for (size_t at = 0; at < a.bytes; at += width)
      if (!same_cell(a.pages + at, b.pages + at, &call->arrays[i])) {
        printf("%s wrong %d element %td of a%d differs\n", program->name, index, (a.pages + at - a.data) / width, i);
        return 0;
      }
    release(a), release(b), release(want.tables[i]), release(got.tables[i]);
  }
  return 1;
}

static void check(const struct program *program) {
  setrlimit(RLIMIT_CPU, &(struct rlimit){LIMIT_SECONDS, LIMIT_SECONDS});
  for (progress->call = 0; progress->call < program->call_count; progress->call++)
    if (!agrees(program, progress->call)) return;
  printf("%s ok\n", program->name);
}

int main(void) {
  progress = map(sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED);
  for (int i = 0; i < program_count; i++) {
    fflush(stdout);
    if (fork() == 0) {
      check(&programs[i]);
      return 0;
    }
    int status;
    if (wait(&status) < 0) return 1;
    if (status != 0)
      printf("%s %s %d %s\n", programs[i].name, progress->is_reference ? "invalid" : "wrong", progress->call,
             WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "exited");
  }
}
