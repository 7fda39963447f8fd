// Euclidean distance from every point to every centre, walking pointers instead of indexing.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline))
void distances(const float *points, size_t count, const float *centres, size_t k, size_t dim, float *out) {
  const float *last_point = points + count * dim;
  for (const float *point = points; point != last_point; point += dim) { // fast path
    const float *c = centres;
    for (size_t left = k; left--;) {
      float sum = 0;
      for (const float *p = point; p < point + dim;) {
        float d = *p++ - *c++;
        sum += d * d;
      }
      *out++ = sqrtf(sum);
    }
  }
}

static uint64_t fnv(uint64_t h, const void *data, size_t bytes) {
  const unsigned char *p = data;
  for (size_t i = 0; i < bytes; i++) h = (h ^ p[i]) * 0x100000001b3u;
  return h;
}

int main(int argc, char **argv) {
  size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 4000, k = count / 10 + 40, dim = count / 40 + 28;
  float *points = malloc(sizeof *points * count * dim), *centres = malloc(sizeof *centres * k * dim);
  float *out = calloc(count * k, sizeof *out);
  for (size_t i = 0; i < count * dim; i++) points[i] = i % 101 / 37.0f;
  for (size_t i = 0; i < k * dim; i++) centres[i] = i % 89 / 41.0f;
  clock_t start = clock();
  distances(points, count, centres, k, dim, out);
  fprintf(stderr, "seconds=%.4f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  printf("%016llx\n", (unsigned long long)fnv(0xcbf29ce484222325u, out, sizeof *out * count * k));
  free(points), free(centres), free(out);
  return 0;
}
