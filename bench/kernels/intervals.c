// The cheapest way to cut each interval: cost(i,j) = weight(i,j) + min over k of cost(i,k) + cost(k,j).
#include "bench.h"

KERNEL void cut(int n, int weight[n][n], int cost[n][n]) {
  for (int i = n - 1; i >= 0; i--)
    for (int j = i + 2; j < n; j++) {
      int best = 1 << 30;
      for (int k = i + 1; k < j; k++) {
        int parts = cost[i][k] + cost[k][j];
        best = parts < best ? parts : best;
      }
      cost[i][j] = weight[i][j] + best;
    }
}

void benchmark(int n) {
  void *weight = ints(n * n, 1000), *cost = ints(n * n, 1000);
  MEASURE(cut(n, weight, cost));
}
