/* The work of parts/bindings.py, from C. usage: bench claims|cells KEYS_FILE FOLDER */

#define _POSIX_C_SOURCE 200809L

#include <oncewrite.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCH = 10000, COLUMNS = 8, MOST_KEYS = 10000000 };
static const char *const QUALIFIERS[COLUMNS] = {"road", "lat", "status", "lon", "device", "speed", "heading", "gps_time"};

static void check(ow_error *error) {
  if (error) {
    fprintf(stderr, "%s\n", ow_error_message(error));
    exit(1);
  }
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static ow_bytes text(const char *string) { return (ow_bytes){(const uint8_t *)string, strlen(string)}; }

static long claim(const char *folder, const ow_bytes *keys, size_t count) {
  static uint8_t verdicts[BATCH];
  char options[4096];
  ow_claims *claims;
  long fresh = 0;
  snprintf(options, sizeof options, "{\"location\": \"%s\", \"ttl\": \"12h\"}", folder);
  check(ow_claims_open(options, &claims));
  for (size_t first = 0; first < count; first += BATCH) {
    ow_keys some = {.parts = keys + first, .count = count - first < BATCH ? count - first : BATCH};
    ow_batch *batch;
    check(ow_claims_claim(claims, &some, verdicts, &batch));
    for (size_t i = 0; i < some.count; i++) fresh += verdicts[i] == OW_FRESH;
    check(ow_batch_commit(batch));
    ow_batch_free(batch);
  }
  ow_claims_free(claims);
  return fresh;
}

static long build(const char *folder, const ow_bytes *rows, size_t count) {
  char options[4096], *built;
  ow_builder *builder;
  ow_cell cells[COLUMNS];
  snprintf(options, sizeof options, "{\"out\": \"%s\"}", folder);
  check(ow_builder_new(options, &builder));
  for (int c = 0; c < COLUMNS; c++) cells[c] = (ow_cell){.family = text("cf"), .qualifier = text(QUALIFIERS[c]), .timestamp = OW_NOW};
  for (size_t row = 0; row < count; row++) {
    for (int c = 0; c < COLUMNS; c++) {
      cells[c].row = rows[row];
      cells[c].value = (ow_bytes){rows[row].data + 9 + c, 8};
    }
    check(ow_builder_put(builder, cells, COLUMNS));
  }
  check(ow_builder_finish(builder, &built));
  return atol(strstr(built, "\"cells\":") + strlen("\"cells\":"));
}

int main(int argc, char **argv) {
  FILE *file = argc == 4 ? fopen(argv[2], "r") : NULL;
  if (!file) return 2;
  ow_bytes *keys = malloc(MOST_KEYS * sizeof *keys);
  size_t count = 0;
  for (char line[100]; count < MOST_KEYS && fscanf(file, "%99s", line) == 1;) keys[count++] = text(strdup(line));
  double start = seconds();
  long written = (strcmp(argv[1], "claims") == 0 ? claim : build)(argv[3], keys, count);
  printf("%f %ld\n", seconds() - start, written);
  return 0;
}
