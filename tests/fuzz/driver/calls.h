// The calls that a generated file describes in its comments, and the memory that they work on.
#pragma once

#include <stddef.h>

enum { MAX_VALUES = 96, MAX_ARRAYS = 24, MAX_CALLS = 16, MAX_PROGRAMS = 32 };

// Where one array lies in one call. All lengths are in elements.
struct array {
  long width, is_float, is_written;
  long buffer;         // its own index, or that of the earlier array whose memory it shares
  long offset, length; // of the array in the buffer; and of the buffer, if it is the array's own
  long rows, stride;
  long is_table;        // passed as a table of pointers to its rows
  long is_dominant;     // its diagonal is large, which keeps a solver's values finite
  long is_missing;      // passed as a null pointer
  long nonzero_percent; // of its cells
};

struct call {
  long seed;      // of the data, of the order of rows, and of the end at which each buffer meets its guard page
  long is_signed; // the data hold negative numbers and zeros of both signs
  long misalignment; // of each buffer, in bytes past a cache line; if negative, the buffer touches a guard page
  double alpha;
  long values[MAX_VALUES];
  struct array arrays[MAX_ARRAYS];
};

struct program {
  char name[64];
  long magnitude; // integers start in 1..magnitude; 0 is for the whole range
  long array_count, call_count;
  struct call calls[MAX_CALLS];
};

// Whole pages between two unmapped regions, and the place in them where the data start.
struct buffer {
  char *pages, *data;
  size_t bytes;
};

struct memory {
  struct buffer buffers[MAX_ARRAYS], tables[MAX_ARRAYS];
  void *arguments[MAX_ARRAYS];
  int is_written[MAX_ARRAYS]; // of each buffer; the others are read-only
};

typedef void entry(const long *values, void **arrays, double alpha);

// Reads the `@program` and `@call` lines of a source file, and returns the number of programs.
int read_programs(const char *path, struct program programs[MAX_PROGRAMS]);

// The function through which a program's kernel in a shared library is called.
entry *find_entry(const char *library, const struct program *);

// The same call always gets the same data.
struct memory prepare(const struct program *, const struct call *);
void release(struct memory *);
