// What a generated program tells the driver. The file of a program is compiled twice: with the plugin it gives the
// kernel alone, and with -DREFERENCE a second copy of the kernel and the description of its calls.
#pragma once

typedef __INT8_TYPE__ i8;
typedef __UINT8_TYPE__ u8;
typedef __INT16_TYPE__ i16;
typedef __UINT16_TYPE__ u16;
typedef __INT32_TYPE__ i32;
typedef __UINT32_TYPE__ u32;
typedef __INT64_TYPE__ i64;
typedef __UINT64_TYPE__ u64;
typedef float f32;
typedef double f64;

#define MIN(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ < y_ ? x_ : y_; })
#define MAX(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ > y_ ? x_ : y_; })

enum { MAX_VALUES = 64, MAX_ARRAYS = 24 };

// Where one array lies in one call. All lengths are in elements.
struct array {
  int width, is_float, is_written;
  int buffer;          // its own index, or that of the earlier array whose memory it shares
  long offset, length; // of the array in the buffer; and of the buffer, if it is the array's own
  long rows, stride;
  int is_table;    // passed as a table of pointers to its rows
  int is_dominant; // its diagonal is large, which keeps a solver's values finite
};

struct call {
  unsigned seed; // of the data, of the order of rows, and of the end at which each buffer meets its guard page
  long values[MAX_VALUES];
  struct array arrays[MAX_ARRAYS];
};

struct program {
  const char *name;
  void (*invoke)(int is_reference, const long *values, void **arrays);
  long magnitude; // integers start in 1..magnitude; 0 is for the whole range
  int array_count, call_count;
  const struct call *calls;
};

void add_program(struct program);

#ifdef REFERENCE
#define KERNEL(name) name##_reference
#else
#define KERNEL(name) name
#endif
