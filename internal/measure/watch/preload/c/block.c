// Records a thread's waits in the C library. Nothing is held during the wait itself, because the thread may be
// cancelled there, or leave a signal handler by a jump.
#include "standin.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>

enum {
  DUE_AT_ONCE = 5 * MICROSECOND,
  SHORTEST_WAIT = 20 * MICROSECOND,
  SHORTEST_IDLING = 200 * MICROSECOND,
  SHORTEST_WHEN_CROWDED = MILLISECOND
};

// A thread's descriptor lies at the top of its stack, so the depth is the same on all that run the same code.
static uint32_t site_of(const void* caller, const void* frame) {
  word depth = (word)pthread_self() - (word)frame;
  return mix(mix((word)caller) ^ (uint64_t)depth << 32) | 1;
}

// Some programs sleep for ever by asking for the most seconds that there are.
static int64_t nanoseconds(int64_t seconds, int64_t rest) {
  return seconds < 0 || seconds > UINT32_MAX ? -1 : seconds * SECOND + rest;
}

// It is negative if there is none.
static int64_t timeout_of(const struct waiter* w, const word* a) {
  word value = a[w->timeout];
  const struct timespec* fine = (const struct timespec*)value;
  const struct timeval* coarse = (const struct timeval*)value;
  switch (w->unit) {
    case TIMESPEC: return fine ? nanoseconds(fine->tv_sec, fine->tv_nsec) : -1;
    case TIMEVAL: return coarse ? nanoseconds(coarse->tv_sec, (int64_t)coarse->tv_usec * MICROSECOND) : -1;
    case SECONDS: return (int64_t)(unsigned)value * SECOND;
    case MILLISECONDS: return (int64_t)(int)value * MILLISECOND;
    default: return (int64_t)(unsigned)value * MICROSECOND;
  }
}

static void describe_sleep(struct record* r, const struct waiter* w, const word* a) {
  r->on = ON_SLEEP;
  r->object = 0;
  int64_t timeout = timeout_of(w, a);
  if (timeout < 0) return;
  if (w->shape != CLOCK_SLEEP || !(a[2] & TIMER_ABSTIME)) r->amount = r->start + timeout;
  else if ((clockid_t)a[1] == CLOCK_MONOTONIC) r->amount = timeout;
  else r->amount = timeout - read_clock(a[1]) + now();
  if (r->amount <= r->start + DUE_AT_ONCE) r->flags |= IMMEDIATE;
}

static int first_in_set(int count, word set) {
  enum { BITS = 8 * sizeof(long) };
  for (int i = 0; set && i < count && i < FD_SETSIZE; i++)
    if (((const unsigned long*)set)[i / BITS] >> i % BITS & 1) return i;
  return -1;
}

static void describe_select(struct record* r, const struct waiter* w, const word* a) {
  for (int set = 2; set <= 4; set++) {
    int first = first_in_set(a[1], a[set]);
    if (first < 0) continue;
    r->object = first;
    if (set == 3) r->on = ON_WRITE;
    return;
  }
  if ((int)a[1] <= FD_SETSIZE) describe_sleep(r, w, a);
}

static void describe_poll(struct record* r, const struct waiter* w, const word* a) {
  const struct pollfd* first = (const struct pollfd*)a[1];
  if (!first || !a[2]) {
    describe_sleep(r, w, a);
    return;
  }
  r->object = (unsigned)first->fd;
  if (a[2] == 1 && (first->events & (POLLIN | POLLOUT)) == POLLOUT) r->on = ON_WRITE;
}

static void describe_wait(struct record* r, const struct waiter* w, const word* a) {
  r->on = w->on;
  if (w->shape <= FUTEX) r->object = a[1];
  else if (!w->status) r->object = (unsigned)a[1];
  if (w->on == ON_SLEEP) describe_sleep(r, w, a);
  if (w->shape == POLL) describe_poll(r, w, a);
  if (w->shape == SELECT) describe_select(r, w, a);
  if (r->on == ON_READ && r->object + 1 == self.asked) r->flags |= REPLY;
}

static int is_poll(const struct waiter* w) { return w->shape == POLL || w->shape == SELECT || w->shape == EPOLL; }

// The C library's own writes to a pipe go past the wrappers, and so do the signals that a signalfd tells of. That has
// no type, like a timerfd or an eventfd, but they give only a counter.
static void describe_file(struct record* r, int result, const struct gift* gift) {
  struct stat64 status;
  if (fstat64(r->object, &status)) return;
  if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)) {
    r->on = ON_DISK;
    r->flags &= ~REPLY;
  }
  int may_hide_writer = S_ISFIFO(status.st_mode) || (!(status.st_mode & S_IFMT) && result > (int)sizeof(uint64_t));
  if (r->on == ON_READ && result > 0 && may_hide_writer && !r->amount && !gift->giver) r->flags |= ANONYMOUS;
}

// A loop that is behind asks for no sleep once in a frame. One that keeps asking is polling, and the slack of the
// kernel's timers makes each a real sleep.
static void describe_due_sleep(struct record* r) {
  enum { MOST_IN_A_ROW = 3 };
  int made_call = self.thread && self.thread->last_end > self.due_sleep_end;
  if (made_call || r->start - self.due_sleep_end > SHORTEST_IDLING) self.due_sleeps = 0;
  self.due_sleep_end = r->end;
  if (self.due_sleeps < MOST_IN_A_ROW) self.due_sleeps++;
  else r->flags &= ~IMMEDIATE;
}

// Tells whether what the thread waited for has come. A futex refuses to wait if that has happened already.
static int has_come(const struct record* r, const struct waiter* w, int result, int error) {
  if (r->on == ON_SLEEP || w->shape == BARRIER) return 1;
  if (r->on == ON_SIGNAL) return !result || (w->shape == FUTEX && error == EAGAIN);
  return is_poll(w) ? result > 0 : result >= 0;
}

// A poll tells only that there is input. Where that came from shows in the read which follows at once.
static void find_origin(struct record* r, const struct waiter* w, int came, struct gift* gift) {
  int waited = r->end - r->start >= SHORTEST_WAIT;
  if (r->on == ON_SIGNAL && came) {
    r->amount = origin_of_signal(r->object);
    *gift = gift_at(r->object, r->end);
    if (gift->giver == thread_id()) gift->giver = 0;
  } else if (r->on == ON_READ && !is_poll(w) && came && (waited || self.polled)) {
    r->amount = origin_of_input(r->object, r->end, gift);
  } else {
    if (r->on == ON_JOIN && r->object) *gift = gift_at(r->object, r->end);
    if (r->on == ON_READ && came) self.polled = is_poll(w);
    // A thread that sleeps after it has passed something on keeps its own time.
    if (r->on == ON_SLEEP && self.passed_on) self.origin = 0;
    return;
  }
  self.polled = 0;
  if (!r->amount && !self.passed_on) return;  // it is still at the same input
  self.origin = r->amount;
  self.passed_on = 0;
}

// Returns whether the wait is worth telling.
static int describe_outcome(struct record* r, const struct waiter* w, int result, int came, struct gift* gift) {
  if (r->on == ON_SLEEP && r->flags & IMMEDIATE) describe_due_sleep(r);
  if (w->on == ON_WRITE && came) self.asked = r->object + 1;
  if (r->flags & REPLY && came && !is_poll(w)) self.asked = 0;
  if (r->on == ON_SIGNAL && came) r->stream |= (uint64_t)waker_of(r->object) << 32;
  find_origin(r, w, came, gift);
  if (!came && (r->on == ON_SIGNAL || r->on == ON_READ)) r->flags |= TIMED_OUT;
  if (r->end - r->start < SHORTEST_WAIT) {
    r->flags |= IMMEDIATE;
    return came && (r->on == ON_SLEEP || r->on == ON_READ || r->on == ON_SIGNAL);
  }
  if (w->shape == ANY_FILE) describe_file(r, result, gift);
  return 1;
}

// A run of short waits ends with any other record, except a poll of the GPU that may go on.
static int is_new_in_run(struct thread* t, uint32_t site) {
  if (t->written - t->run_end > (uint32_t)t->polling) t->run_length = 0;
  for (int i = 0; i < t->run_length; i++)
    if (t->run_sites[i] == site) return 0;
  if (t->run_length == RUN_SITES) return 0;
  t->run_sites[t->run_length++] = site;
  return 1;
}

static void add_block(struct thread* t, struct record* r) {
  if (r->start < t->last_end) r->start = t->last_end;  // a signal handler has waited within this wait
  int64_t span = r->end - r->start;
  if (span >= SHORTEST_IDLING || (r->on == ON_SLEEP && r->flags & IMMEDIATE)) learn_from_idling(t);
  else if (r->on == ON_READ) expect_new_frame(t);
  if (span < SHORTEST_WHEN_CROWDED && unread(t) > CAPACITY / 2) return;
  if (span < SHORTEST_WAIT && !is_new_in_run(t, r->stream)) return;
  cpu_around_block(t, r, span >= SHORTEST_WAIT);
  t->polling = 0;
  if (room_or_drop(t)) append(t, r);
  if (span < SHORTEST_WAIT) t->run_end = t->written;
  else t->run_length = 0;
}

// A thread without a ring may yet get one, and its first frame then begins with one of these.
static void keep_early_wait(struct record* r) {
  const struct record* last = &self.early[(self.early_count - 1) % EARLY_WAITS];
  if (self.early_count && r->start < last->end) r->start = last->end;
  if (r->end - r->start < SHORTEST_WAIT) return;
  self.blocked += r->end - r->start;
  self.early[self.early_count++ % EARLY_WAITS] = *r;
}

static struct thread* own_thread(void) { return has_ring() && owns_its_rings() ? self.thread : NULL; }

static void announce_write(const struct waiter* w, const word* a) {
  const struct msghdr* message = (const struct msghdr*)a[2];
  if (w->shape == SEND_TO) note_write(a[1], (const void*)a[5], (socklen_t)a[6]);
  else if (w->shape == SEND_MESSAGE && message) note_write(a[1], message->msg_name, message->msg_namelen);
  else note_write(a[1], NULL, 0);
}

static void begin_wait(struct record* r, int id, const word* a, const void* caller) {
  if (waiters[id].on == ON_WRITE) announce_write(&waiters[id], a);
  else self.in_wait = 1;
  if (waiters[id].shape == BARRIER) note_wake(a[1], GIVING);  // the last to come wakes the others
  start_record(r, now(), BLOCK, 0);
  r->api = entry_count + id;
  r->stream = site_of(caller, a);
  describe_wait(r, &waiters[id], a);
  enum python_wait python = python_wait(&waiters[id], r->object, caller);
  begin_rest(r, python);
  vigil_before_wait(r, python);
  spell_before_wait(r, python);
  struct thread* t = own_thread();
  if (!t) return;
  cpu_before_block(t, r);
  show_wait(t, r);
}

static void end_wait(struct record* r, const struct waiter* w, int result, int error, const void* caller) {
  struct thread* t = own_thread();
  self.in_wait = 0;
  if (t) begin_writing(t);
  r->end = now();
  struct gift gift = {0};
  int came = has_come(r, w, result, error);
  int worth_telling = describe_outcome(r, w, result, came, &gift);
  enum python_wait python = python_wait(w, r->object, caller);
  word queue = r->on == ON_SIGNAL ? queue_of(r->object, python) : 0;
  if (queue) r->amount |= (uint64_t)scatter(queue) << 32;
  end_rest(r, python);
  vigil_after_wait(r, python);
  spell_after_wait(r, python, came && is_poll(w), gift);
  if (!t) {
    keep_early_wait(r);
    return;
  }
  if (worth_telling) add_block(t, r);
  hide_wait(t);
  publish(t);
}

// In a ROS 2 process without CUDA, the middleware's own threads wait for each message, and will never have a ring.
static int is_bystander(void) { return !self.thread && LOAD(ros_dialect) && !has_driver(); }

RARE word follow_wait(int id, libc_function f, const word* a, const void* caller) {
  if (self.inside || is_bystander() || is_in_driver(caller) || !is_recording()) return call_libc(f, a);
  // A signal handler often writes to a pipe. The wait that it has interrupted would seem to begin only afterwards.
  if (self.in_wait && waiters[id].on == ON_WRITE) return call_libc(f, a);
  struct record r;
  int error = errno;
  set_inside(1);
  begin_wait(&r, id, a, caller);
  leave();
  errno = error;

  word result = call_libc(f, a);

  error = errno;
  set_inside(1);
  end_wait(&r, &waiters[id], result, error, caller);
  leave();
  errno = error;
  return result;
}
