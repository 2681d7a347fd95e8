// Times are nanoseconds on the monotonic clock.
#pragma once
#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline int64_t now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * SECOND + t.tv_nsec;
}

static inline int64_t later(int64_t a, int64_t b) { return a > b ? a : b; }

static inline struct timespec timespec_of(int64_t time) { return (struct timespec){time / SECOND, time % SECOND}; }

// It makes no call if the time has come.
static inline void sleep_until(int64_t time) {
  struct timespec t = timespec_of(time);
  while (now() < time) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &t, NULL);
}

static inline void sleep_for(int64_t span) {
  struct timespec t = timespec_of(span);
  if (span > 0) nanosleep(&t, NULL);
}

static inline void compute_for(int64_t span) {
  for (int64_t end = now() + span; now() < end;) continue;
}
