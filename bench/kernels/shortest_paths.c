// All shortest paths of a weighted graph, by the algorithm of Floyd and Warshall.
#include "bench.h"

KERNEL void close_paths(int n, int d[n][n]) {
  for (int via = 0; via < n; via++)
    for (int from = 0; from < n; from++)
      for (int to = 0; to < n; to++) {
        int detour = d[from][via] + d[via][to];
        d[from][to] = detour < d[from][to] ? detour : d[from][to];
      }
}

void benchmark(int n) {
  void *d = ints(n * n, 100000);
  MEASURE(close_paths(n, d));
}
