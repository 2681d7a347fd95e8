// Where inputs come from, and how the loop waits for them.
#include "robot.h"

#include <math.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

enum { NO_MORE = -1 };

int64_t origin;
static int64_t period;
static struct queue images = EMPTY_QUEUE;
static sem_t image_count;
static int ends[2], timer;

double progress(int64_t time) { return (double)(time - origin) / span("duration"); }

// Drops and the gap begin once there has been a rhythm to break.
static bool never_comes(int slot, int64_t due) {
  if (is("fault", "half-rate")) return slot % 2;
  if (is("fault", "drops")) return progress(due) > 0.3 && is_picked(slot);
  return is("fault", "gap") && progress(due) > 0.4 && progress(due) < 0.7;
}

static void deliver(int slot) {
  if (is("pacing", "condition") || is("pacing", "limiter")) {
    push(&images, slot);
  } else if (is("pacing", "semaphore")) {
    images.items[images.pushed++] = slot;
    sem_post(&image_count);
  } else {
    CHECK(write(ends[1], &slot, sizeof slot) != sizeof slot);
  }
}

static int receive(void) {
  int slot;
  if (is("pacing", "condition") || is("pacing", "limiter")) return pop(&images);
  if (is("pacing", "semaphore")) {
    CHECK(sem_wait(&image_count));
    return images.items[images.popped++];
  }
  if (is("pacing", "demand")) {
    CHECK(recv(ends[0], &slot, sizeof slot, 0) != sizeof slot);
    return slot;
  }
  struct pollfd camera = {.fd = ends[0], .events = POLLIN};
  while (is("pacing", "poll") && poll(&camera, 1, 200) < 1) continue;
  CHECK(read(ends[0], &slot, sizeof slot) != sizeof slot);
  return slot;
}

static void* run_camera(void* unused) {
  for (int slot = 0; progress(origin + slot * period) < 1; slot++) {
    int64_t due = origin + slot * period;
    sleep_until(due);
    if (!never_comes(slot, due)) deliver(slot);
  }
  deliver(NO_MORE);
  return NULL;
}

// Requests leave time for a normal frame between them, and now and then fall silent.
static void* run_client(void* unused) {
  int64_t normal_frame = span("gpu") + 4 * span("cpu") + 3 * MILLISECOND;
  sleep_until(origin);
  for (int request = 0; progress(now()) < 1; request++) {
    deliver(request);
    int64_t silence = chance(1, request) < 0.02 ? 250 * MILLISECOND : 0;
    sleep_for(normal_frame - log(1 - chance(2, request)) * 15 * MILLISECOND + silence);
  }
  deliver(NO_MORE);
  return NULL;
}

static bool has_camera(void) {
  return is("pacing", "condition") || is("pacing", "semaphore") || is("pacing", "pipe") || is("pacing", "poll") ||
         is("pacing", "limiter");
}

void start_input(void) {
  period = span("period");
  origin = now() + period;
  if (is("pacing", "timerfd")) {
    struct itimerspec ticks = {.it_interval = timespec_of(period), .it_value = timespec_of(origin)};
    timer = timerfd_create(CLOCK_MONOTONIC, 0);
    CHECK(timerfd_settime(timer, TFD_TIMER_ABSTIME, &ticks, NULL));
  } else if (is("pacing", "demand")) {
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    spawn(run_client, NULL);
  } else if (has_camera()) {
    CHECK(pipe(ends));
    CHECK(sem_init(&image_count, 0, 0));
    spawn(run_camera, NULL);
  }
}

// Waits as a loop does that paces itself, moves on to the next slot, and returns when that was due.
static int64_t await_turn(int* slot) {
  static int64_t woke;
  ++*slot;
  if (is("pacing", "back-to-back")) return now();
  if (is("pacing", "relative")) {
    sleep_for(period * 3 / 4);
    return now();
  }
  if (is("pacing", "remainder")) {
    int64_t due = woke ? woke + period : origin;
    sleep_for(due - now());
    woke = now();
    return due;
  }
  if (is("pacing", "timerfd")) {
    uint64_t ticks;
    CHECK(read(timer, &ticks, sizeof ticks) != sizeof ticks);
    *slot += ticks - 1;
  } else {
    sleep_until(origin + *slot * period);
  }
  return origin + *slot * period;
}

bool await_input(struct frame* f) {
  static int slot = -1;
  if (has_camera() || is("pacing", "demand")) {
    if (is("pacing", "limiter") && f->index) sleep_for(period / 4);
    f->slot = receive();
    f->due = has_camera() ? origin + f->slot * period : now();
    return f->slot != NO_MORE;
  }
  do f->due = await_turn(&slot);
  while (never_comes(slot, f->due));
  f->slot = slot;
  return progress(f->due) < 1;
}
