// Calls and stores around inner products. Each sees, and leaves, what it would have without Tessel.
#include "data.h"
#include <setjmp.h>

enum { ROWS = 300, DEPTH = 37, COLUMNS = 61 };

static double *watched;
static double seen;
static int calls, last_call;
static jmp_buf way_out;

// It looks at what the nest has stored so far, and may leave it.
static double look(double sum) {
  seen = seen / 2 + watched[calls] + (calls ? watched[calls - 1] : 0);
  if (++calls == last_call) longjmp(way_out, 1);
  return sum + seen;
}

KERNEL void observed(int n, int depth, int m, const double *restrict a, const double *restrict b, double *c,
                     double (*then)(double)) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      double sum = 0;
      for (int k = 0; k < depth; k++) sum += a[i * depth + k] * b[k * m + j];
      c[i * m + j] = then(sum);
    }
}

// The call changes an operand, so what was computed early must be dropped.
static double meddle(double sum) { return watched[++calls % DEPTH + DEPTH] = sum / 8; }

KERNEL void meddled_with(int n, int depth, const double *a, const double *x, double *y, double (*then)(double)) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int k = 0; k < depth; k++) sum += a[i * depth + k] * x[k];
    y[i] = then(sum);
  }
}

// The data says where each sum goes. In one call that is into an operand, half way through.
KERNEL void scattered(int n, int depth, const double *a, const double *b, const int *where, double *bins) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) {
      double sum = 0;
      for (int k = 0; k < depth; k++) sum += a[i * depth + k] * b[j * depth + k];
      bins[where[i * n + j]] += sum / 64;
    }
}

KERNEL void scattered_rows(int n, int depth, double **a, const double *x, double **where) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int k = 0; k < depth; k++) sum += a[i][k] * x[k];
    *where[i] = sum;
    where[i] = 0;
  }
}

KERNEL void printed(int n, int depth, const double *a, const double *x) {
  for (int i = 0; i < n; i++) {
    double sum = 0, squares = 0;
    for (int k = 0; k < depth; k++) sum += a[i * depth + k] * x[k], squares += a[i * depth + k] * a[i * depth + k];
    printf("%d %a %a\n", i, sum, squares);
  }
}

__attribute__((weak)) double squash(double sum) { return sum / (1 + sum * sum); }

KERNEL void through_weak(int n, int depth, const double *a, const double *x, double *y) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int k = 0; k < depth; k++) sum += a[i * depth + k] * x[k];
    y[i] = squash(sum);
  }
}

struct layer {
  int inputs, outputs;
  double (*activate)(double);
};

// The sizes are loaded again after each call, and one pointer walks through all the weights.
KERNEL const double *walked(const struct layer *layer, const double *weight, const double *x, double *y) {
  for (int j = 0; j < layer->outputs; j++) {
    double sum = *weight++;
    for (int k = 0; k < layer->inputs; k++) sum += *weight++ * x[k];
    *y++ = layer->activate(sum);
  }
  return weight;
}

static double soften(double sum) { return sum / (2 + sum * sum); }

static void observe(int stop) {
  double *a = filled(ROWS * DEPTH, 1), *b = filled(DEPTH * COLUMNS, 2);
  double (*volatile then)(double) = look;
  watched = filled(ROWS * COLUMNS, 3), calls = 0, last_call = stop;
  if (!setjmp(way_out)) observed(opaque(ROWS), opaque(DEPTH), opaque(COLUMNS), a, b, watched, then);
  show(watched, sizeof *watched * ROWS * COLUMNS), show(&seen, sizeof seen);
}

int main(void) {
  observe(0), observe(1), observe(9000);
  int n = opaque(ROWS), depth = opaque(DEPTH);
  double *a = filled(ROWS * DEPTH, 4), *b = filled(ROWS * DEPTH, 5), *y = filled(ROWS, 6);
  for (int call = 0; call < opaque(3); call++) {
    double (*volatile then)(double) = call == 1 ? meddle : soften;
    watched = b, meddled_with(n, depth, a, b + DEPTH, y, then), show(y, sizeof *y * ROWS);
  }

  int *where = malloc(sizeof *where * ROWS * ROWS);
  double *both = filled(ROWS + ROWS * DEPTH, 7), *rows[ROWS], *targets[ROWS];
  for (int hits = 0; hits < opaque(2); hits++) {
    for (int i = 0; i < ROWS * ROWS; i++) where[i] = i * 7 % ROWS;
    if (hits) where[150 * ROWS + 3] = ROWS + 4 * DEPTH;
    scattered(n, depth, a, both + ROWS, where, both), show(both, sizeof *both * (ROWS + ROWS * DEPTH));
    for (int i = 0; i < ROWS; i++) rows[i] = filled(DEPTH + 1, i), targets[i] = rows[i / 2] + DEPTH;
    if (hits) targets[20] = rows[21] + DEPTH - 1;
    scattered_rows(n, depth, rows, b, targets);
    for (int i = 0; i < ROWS; i += 5) show(rows[i], sizeof *a * (DEPTH + 1));
  }
  printed(opaque(20), depth, a, b);
  struct layer layer = {depth - 1, n, soften};
  // More calls than there are buffers, each of which has to give its own back.
  for (int call = 0; call < opaque(40); call++) walked(&layer, a, b, y);
  printf("%d\n", (int)(walked(&layer, a, b, y) - a)), show(y, sizeof *y * ROWS);
  through_weak(n, depth, a, b, y), show(y, sizeof *y * ROWS);
  through_weak(n, depth, a, y, y), show(y, sizeof *y * ROWS);
}
