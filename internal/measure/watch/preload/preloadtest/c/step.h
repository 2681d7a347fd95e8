// What the program tells the fake driver about its next call.
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef uintptr_t word;
#define PARAMETERS word a0, word a1, word a2, word a3, word a4, word a5, word a6, word a7, word a8, word a9, word a10
#define ARGUMENTS a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10
typedef word (*function)(PARAMETERS);

struct step {
  const char* name;
  word arguments[11];
  int count, arrived;
  long spin_us, sleep_us, gpu_us, stream, result;
};

// Pointers that only the fake driver looks at.
enum { DEVICE = 0x10000, PINNED = 0x20000, PAGEABLE = 0x30000, UNKNOWN = 0x40000 };
// errno on the way into the driver, and on the way out.
enum { ERRNO_IN = 1234, ERRNO_OUT = 4321 };

#define REQUIRE(condition, ...) \
  if (!(condition)) fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), abort()

static inline int64_t now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000ll + t.tv_nsec;
}

static inline void sleep_until(int64_t ns) {
  struct timespec t = {ns / 1000000000, ns % 1000000000};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &t, NULL)) continue;
}

static inline void pass_time(long spin_us, long sleep_us) {
  if (sleep_us) sleep_until(now() + sleep_us * 1000ll);
  if (spin_us)
    for (int64_t end = now() + spin_us * 1000ll; now() < end;) continue;
}

static inline int has_base(const char* name, const char* base) {
  return !strncmp(name, base, strlen(base)) && strcspn(name, "_") == strlen(base);
}
