// The score table of the best local alignment of two sequences, after Smith and Waterman.
#include "bench.h"

static inline int max(int a, int b) { return a > b ? a : b; }

KERNEL void align(int n, int gap, const int *s, const int *t, int score[n][n]) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++) {
      int paired = score[i - 1][j - 1] + (s[i] == t[j] ? 3 : -2);
      score[i][j] = max(max(paired, 0), max(score[i - 1][j], score[i][j - 1]) - gap);
    }
}

void benchmark(int n) {
  void *s = ints(n, 4), *t = ints(n, 4), *score = ints(n * n, 1);
  MEASURE(align(n, 2, s, t, score));
}
