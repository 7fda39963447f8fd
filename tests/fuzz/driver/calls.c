#include "calls.h"

#include <dlfcn.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GUARD_BYTES = 1 << 20, LINE_BYTES = 64, STAGGERED_LINES = 64 };

static long next_number(char **text) {
  char *start = *text;
  long number = strtol(start, text, 10);
  if (*text == start) errx(1, "a call lacks a number before `%s`", start);
  return number;
}

static void read_call(char *text, struct program *program) {
  if (program->call_count == MAX_CALLS) errx(1, "%s has too many calls", program->name);
  struct call *call = &program->calls[program->call_count++];
  call->seed = next_number(&text);
  call->is_signed = next_number(&text);
  call->misalignment = next_number(&text);
  call->alpha = strtod(text, &text);
  long value_count = next_number(&text);
  if (value_count > MAX_VALUES) errx(1, "%s has too many values", program->name);
  for (long i = 0; i < value_count; i++) call->values[i] = next_number(&text);
  for (long i = 0; i < program->array_count; i++) {
    long fields[sizeof(struct array) / sizeof(long)];
    for (size_t field = 0; field < sizeof fields / sizeof *fields; field++) fields[field] = next_number(&text);
    memcpy(&call->arrays[i], fields, sizeof fields);
  }
}

int read_programs(const char *path, struct program programs[MAX_PROGRAMS]) {
  FILE *file = fopen(path, "r");
  if (!file) err(1, "%s", path);
  int count = 0;
  char *line = NULL, *rest;
  for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
    if ((rest = strstr(line, "@program "))) {
      if (count == MAX_PROGRAMS) errx(1, "%s has too many programs", path);
      struct program *program = &programs[count++];
      int fields = sscanf(rest, "@program %63s %ld %ld", program->name, &program->magnitude, &program->array_count);
      if (fields != 3 || program->array_count > MAX_ARRAYS) errx(1, "cannot read `%s`", rest);
    } else if (count > 0 && (rest = strstr(line, "@call "))) {
      read_call(rest + strlen("@call "), &programs[count - 1]);
    }
  }
  free(line);
  fclose(file);
  return count;
}

entry *find_entry(const char *library, const struct program *program) {
  char symbol[sizeof program->name + sizeof "_entry"];
  snprintf(symbol, sizeof symbol, "%s_entry", program->name);
  void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL), *address = handle ? dlsym(handle, symbol) : NULL;
  if (!address) errx(1, "%s", dlerror());
  return (entry *)address;
}

static uint64_t next_random(uint64_t *state) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return *state ^ *state >> 32;
}

// Places the data `start` bytes into the first page, or else right before the guard at the end.
static struct buffer guarded(size_t bytes, size_t start, int at_end) {
  size_t page = sysconf(_SC_PAGESIZE), rounded = (start + bytes + page - 1) / page * page;
  char *region = mmap(NULL, rounded + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (region == MAP_FAILED) err(1, "mmap");
  char *pages = region + GUARD_BYTES;
  mprotect(pages, rounded, PROT_READ | PROT_WRITE);
  return (struct buffer){pages, at_end ? pages + rounded - bytes : pages + start, rounded};
}

static struct buffer allocate(const struct call *call, size_t bytes, uint64_t *state) {
  uint64_t choice = next_random(state) >> 20;
  if (call->misalignment < 0) return guarded(bytes, 0, choice & 1);
  return guarded(bytes, choice % STAGGERED_LINES * LINE_BYTES + call->misalignment, 0);
}

static void store_float(char *cell, int width, double value) {
  if (width == 4) *(float *)cell = value;
  else *(double *)cell = value;
}

static void fill(struct buffer buffer, const struct array *array, int is_signed, long magnitude, uint64_t *state) {
  for (char *cell = buffer.pages; cell < buffer.pages + buffer.bytes; cell += array->width) {
    uint64_t bits = next_random(state);
    // The pages come filled with zeros.
    if (array->nonzero_percent < 100 && (long)(next_random(state) % 100) >= array->nonzero_percent) continue;
    if (array->is_float) {
      double value = (double)(int64_t)bits * 0x1p-63;
      store_float(cell, array->width, !is_signed ? __builtin_fabs(value) : bits % 61 == 0 ? -0.0 : value);
      continue;
    }
    if (magnitude) bits = 1 + bits % magnitude;
    else if (!is_signed) bits >>= 65 - 8 * array->width;
    memcpy(cell, &bits, array->width);
  }
}

// Rows lie in memory in rising, falling or shuffled order.
static struct buffer row_table(char *data, const struct array *array, uint64_t *state) {
  struct buffer table = guarded(array->rows * sizeof(char *), 0, next_random(state) & 1);
  char **rows = (char **)table.data;
  int order = next_random(state) % 3;
  for (long i = 0; i < array->rows; i++) {
    long other = order == 2 ? (long)(next_random(state) % (i + 1)) : i;
    rows[i] = rows[other];
    rows[other] = data + (order == 1 ? array->rows - 1 - i : i) * array->stride * array->width;
  }
  mprotect(table.pages, table.bytes, PROT_READ);
  return table;
}

static void *place(const struct program *program, const struct call *call, int index, struct memory *memory) {
  const struct array *array = &call->arrays[index];
  uint64_t state = (uint64_t)call->seed * MAX_ARRAYS + index;
  if (array->buffer == index) {
    memory->buffers[index] = allocate(call, array->length * array->width, &state);
    fill(memory->buffers[index], array, call->is_signed, program->magnitude, &state);
  }
  struct buffer buffer = memory->buffers[array->buffer];
  char *data = buffer.data + array->offset * array->width;
  if (array->is_table) memory->tables[index] = row_table(data, array, &state);
  char **table = (char **)memory->tables[index].data;
  for (long i = 0; array->is_dominant && i < array->rows && i < array->stride; i++) {
    char *row = table ? table[i] : data + i * array->stride * array->width;
    if (row + i * array->width < buffer.pages + buffer.bytes)
      store_float(row + i * array->width, array->width, array->rows + 1.3);
  }
  return array->is_missing ? NULL : table ? (void *)table : data;
}

struct memory prepare(const struct program *program, const struct call *call) {
  struct memory memory = {0};
  for (int i = 0; i < program->array_count; i++) {
    memory.arguments[i] = place(program, call, i, &memory);
    memory.is_written[call->arrays[i].buffer] |= call->arrays[i].is_written;
  }
  for (int i = 0; i < program->array_count; i++)
    if (!memory.is_written[i]) mprotect(memory.buffers[i].pages, memory.buffers[i].bytes, PROT_READ);
  return memory;
}

static void unmap(struct buffer buffer) {
  if (buffer.pages) munmap(buffer.pages - GUARD_BYTES, buffer.bytes + 2 * GUARD_BYTES);
}

void release(struct memory *memory) {
  for (int i = 0; i < MAX_ARRAYS; i++) unmap(memory->buffers[i]), unmap(memory->tables[i]);
}
