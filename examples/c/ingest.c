/* Appends each position on standard input (device,time,...) to positions.log, once however often it comes. */

#define _POSIX_C_SOURCE 200809L

#include <oncewrite.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void fail(const char *message) {
  fprintf(stderr, "ingest: %s\n", message);
  exit(1);
}

static void check(ow_error *error) {
  if (error) fail(ow_error_message(error));
}

int main(void) {
  ow_claims *claims;
  check(ow_claims_open("{\"location\": \"state/claims\", \"ttl\": \"12h\"}", &claims));
  FILE *log = fopen("positions.log", "a");
  if (!log) fail("cannot open the log");

  char *line = NULL;
  for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
    const char *time = strchr(line, ',');
    if (!time++) fail("a line has no time");
    ow_bytes parts[] = {{(const uint8_t *)line, strcspn(line, ",")}, {(const uint8_t *)time, strcspn(time, ",\n")}};
    ow_keys key = {.parts = parts, .count = 1, .parts_per_key = 2};

    uint8_t verdict;
    ow_batch *batch;
    check(ow_claims_claim(claims, &key, &verdict, &batch));
    if (verdict == OW_FRESH) {
      if (fputs(line, log) < 0 || fflush(log) != 0 || fsync(fileno(log)) != 0) fail("cannot write the log");
      check(ow_batch_commit(batch));
    }
    ow_batch_free(batch);
  }
  free(line);
  ow_claims_free(claims);
  return fclose(log);
}
