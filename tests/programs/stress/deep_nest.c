// A nest of 14 loops.
#include "stress.h"

#define FOR(i) for (int i = 0; i < n; i++)

KERNEL void kernel(int n, unsigned x[][2][2][2][2][2][2], unsigned y[][2][2][2][2][2][2],
                   unsigned z[][2][2][2][2][2][2]) {
  FOR(a) FOR(b) FOR(c) FOR(d) FOR(e) FOR(f) FOR(g) FOR(h) FOR(i) FOR(j) FOR(k) FOR(l) FOR(m) FOR(o)
    x[a][c][e][g][i][k][m] = x[a][c][e][g][i][k][m] * 3 + y[b][d][f][h][j][l][o] * z[o][m][l][k][c][b][a];
}

static void run(void) { kernel(2, (void *)pool, (void *)(pool + 128), (void *)(pool + 256)); }
