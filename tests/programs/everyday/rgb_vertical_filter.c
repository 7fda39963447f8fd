// A vertical box filter over an image of RGB structs, column by column, that repeats the edge rows.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct pixel { uint8_t r, g, b; };
struct image { int width, height, pitch; struct pixel *pixels; };

static int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

__attribute__((noinline))
void box_filter(struct image *out, const struct image *in, int radius) {
  for (int x = 0; x < in->width; x++) // fast path
    for (int y = 0; y < in->height; y++) {
      int r = 0, g = 0, b = 0;
      for (int dy = -radius; dy <= radius; dy++) {
        struct pixel p = in->pixels[clamp(y + dy, 0, in->height - 1) * in->pitch + x];
        r += p.r, g += p.g, b += p.b;
      }
      float scale = 1.0f / (2 * radius + 1);
      out->pixels[y * out->pitch + x] = (struct pixel){r * scale, g * scale, b * scale};
    }
}

static uint64_t fnv(uint64_t h, const void *data, size_t bytes) {
  const unsigned char *p = data;
  for (size_t i = 0; i < bytes; i++) h = (h ^ p[i]) * 0x100000001b3u;
  return h;
}

int main(int argc, char **argv) {
  int width = argc > 1 ? atoi(argv[1]) : 3000, height = width * 3 / 4 + 1, pitch = width + 5;
  size_t cells = (size_t)pitch * height;
  struct image in = {width, height, pitch, malloc(cells * sizeof(struct pixel))};
  struct image out = {width, height, pitch, calloc(cells, sizeof(struct pixel))};
  for (size_t i = 0; i < cells; i++) in.pixels[i] = (struct pixel){i * 7, i * 13 >> 3, i * 29 >> 5};
  clock_t start = clock();
  box_filter(&out, &in, 2 + width / 1000);
  fprintf(stderr, "seconds=%.4f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  printf("%016llx\n", (unsigned long long)fnv(0xcbf29ce484222325u, out.pixels, cells * sizeof(struct pixel)));
  free(in.pixels), free(out.pixels);
  return 0;
}
