// Tells when the GPU finished a frame, with a stamp: an event of the stand-in's own behind the frame's last call.
// CUDA gives only the time between two events, so stamps are read against a base event, whose time is known because
// it was polled. Like brackets, these events are not touched during a capture or a teardown.
#include "standin.h"

enum { CONTEXTS = 4, STAMPS = 256, MOST_NOT_READY = 4, STREAM_NON_BLOCKING = 1 };

// Sampled stamps may take one part in so many of a thread's time, and ties as much of the process's. A stamp also
// delays the GPU by some microseconds, which cannot be measured here.
enum { COST_FACTOR = 250 };
// A thread that cannot afford one in each frame takes far fewer, so that its usual frame is one without.
enum { SPARSE_COST_FACTOR = 1000 };
// A thread can save up only so much time, and one slow call must not end its sampling for long.
enum { MOST_CREDIT = 10 * MILLISECOND, MOST_DEBT = 100 * MILLISECOND };

enum { TIE_INTERVAL = 50 * MILLISECOND, SHORTEST_POLLING = 300 * MICROSECOND, LONGEST_POLLING = 5 * MILLISECOND };
// A tie's width is the span within which its base was passed. It grows, as the clocks may drift by 50 ppm either way.
enum { GOOD_WIDTH = 20 * MICROSECOND, MOST_WIDTH = 200 * MICROSECOND, AGE_PER_WIDTH = 10000, MOST_TRIES = 3 };
// A float of milliseconds is exact to a quarter of a microsecond up to here.
enum { FARTHEST_BASE_MS = 4000 };

enum { UNUSED, PLACED, DONE };
struct stamp {
  int state;
  uint32_t ticket;
  word event, stream;
  int64_t placed;
};

// A context's stamps are a queue, to which any thread adds. One thread at a time reads them and ties the clocks.
static struct timeline {
  word context;
  uint32_t oldest, next;
  int reading;
  word stream, base, spare_base;
  int64_t base_time, width;  // the time is zero until there is a tie
  int64_t next_tie, polling_limit;
  struct stamp stamps[STAMPS];
} timelines[CONTEXTS];

static int can_stamp(void) {
  return has_timing_events() && driver.cuEventQuery && driver.cuStreamCreate;
}

static struct timeline* timeline_of(word context) {
  for (struct timeline* l = timelines; context && l < timelines + CONTEXTS; l++) {
    if (!LOAD(l->context)) (void)SWAP_IF(l->context, 0, context);
    if (LOAD(l->context) == context) return l;
  }
  return NULL;
}

static int have_event(word* event) {
  word made;
  if (!*event && !driver.cuEventCreate(&made, 0)) *event = made;
  return *event != 0;
}

static void tell_stamp(struct thread* t, int kind, const struct stamp* s, int64_t at, int64_t busy_since) {
  struct record r;
  begin_instant(t, &r, kind);
  r.held = r.start - busy_since < UINT16_MAX ? r.start - busy_since : UINT16_MAX;
  r.object = s->ticket;
  r.stream = s->stream;
  r.amount = at < r.start ? at : r.start;
  if (room_or_drop(t)) append(t, &r);
  publish(t);
}

// Returns the stamp, or NULL if the queue is full.
static const struct stamp* place(struct thread* t, struct timeline* l, word stream) {
  uint32_t position;
  do {
    position = LOAD(l->next);
    if (position - LOAD(l->oldest) >= STAMPS && position == LOAD(l->next)) return NULL;
  } while (!SWAP_IF(l->next, position, position + 1));
  struct stamp* s = &l->stamps[position % STAMPS];
  s->ticket = new_ticket();
  s->stream = stream;
  s->placed = t->last_end;
  // Before CUDA 7, the legacy stream had no other number than 0.
  int placed = have_event(&s->event) && !driver.cuEventRecord(s->event, stream == STREAM_LEGACY ? 0 : stream);
  if (placed) tell_stamp(t, STAMP, s, 0, s->placed);
  STORE(s->state, placed ? PLACED : DONE);
  return s;
}

// Returns 0 if the GPU has not yet passed the stamp. One that lies too far after the base is kept for the next base.
static int read_stamp(struct thread* t, const struct timeline* l, struct stamp* s) {
  float ms;
  int64_t began = now();
  int result = driver.cuEventElapsedTime(&ms, l->base, s->event);
  if (result == ERROR_NOT_READY) return 0;
  if (!result && ms > FARTHEST_BASE_MS) return 1;
  if (!result && ms >= -FARTHEST_BASE_MS && s->placed >= meeting.began) {
    int64_t at = l->base_time + (int64_t)((double)ms * MILLISECOND);
    tell_stamp(t, STAMPED, s, at > s->placed ? at : s->placed, began);
  }
  STORE(s->state, DONE);
  return 1;
}

static void read_stamps(struct thread* t, struct timeline* l, const struct stamp* just_placed) {
  word busy_stream = 0;
  int not_ready = 0;
  for (uint32_t i = l->oldest, end = LOAD(l->next); i != end && not_ready < MOST_NOT_READY; i++) {
    struct stamp* s = &l->stamps[i % STAMPS];
    int may_be_done = LOAD(s->state) == PLACED && s != just_placed && s->stream != busy_stream;
    if (may_be_done && l->base_time && !read_stamp(t, l, s)) {
      not_ready++;
      if (s->stream != STREAM_PER_THREAD) busy_stream = s->stream;
    }
    if (i == l->oldest && LOAD(s->state) == DONE) {
      STORE(s->state, UNUSED);
      STORE(l->oldest, i + 1);
    }
  }
}

static int64_t aged_width(const struct timeline* l, int64_t time) {
  return l->base_time ? l->width + (time - l->base_time) / AGE_PER_WIDTH : INT64_MAX;
}

// Records the spare base, and makes it the base if its time is known better. Returns 0 if it was not passed in time.
static int try_tie(struct timeline* l, int64_t deadline) {
  int64_t from = now();
  if (!have_event(&l->spare_base) || driver.cuEventRecord(l->spare_base, l->stream)) return 0;
  for (;;) {
    int64_t asked = now();
    int result = driver.cuEventQuery(l->spare_base);
    if (!result) break;
    if (result != ERROR_NOT_READY || asked > deadline) return 0;
    from = asked;
  }
  int64_t to = now();
  if (to - from > MOST_WIDTH || to - from >= aged_width(l, to)) return 1;
  word old = l->base;
  l->base = l->spare_base;
  l->spare_base = old;
  l->width = to - from;
  l->base_time = from + l->width / 2;
  return 1;
}

// The timeline's context must be the current one.
static void tie_clocks(struct timeline* l) {
  word stream;
  if (!l->stream && !driver.cuStreamCreate(&stream, STREAM_NON_BLOCKING)) l->stream = stream;
  if (!l->stream) return;
  int64_t began = now();
  int untied = aged_width(l, began) > MOST_WIDTH;
  l->polling_limit = untied && l->polling_limit ? 2 * l->polling_limit : SHORTEST_POLLING;
  if (l->polling_limit > LONGEST_POLLING) l->polling_limit = LONGEST_POLLING;
  int64_t deadline = began + l->polling_limit;
  for (int i = 0; i < MOST_TRIES && try_tie(l, deadline); i++)
    if (aged_width(l, now()) <= GOOD_WIDTH) break;
  int64_t ended = now();
  int64_t rest = COST_FACTOR * ((ended < deadline ? ended : deadline) - began);
  l->next_tie = ended + (l->base_time && rest < TIE_INTERVAL ? TIE_INTERVAL : rest);
}

static void read_at_exit(void) { read_all_stamps(); }

static void charge(struct thread* t, int64_t began) {
  int64_t debt = (t->skipped_stamps > 1 ? SPARSE_COST_FACTOR : COST_FACTOR) * (now() - began);
  t->skipped_stamps = 0;
  if (t->next_sample < began - MOST_CREDIT) t->next_sample = began - MOST_CREDIT;
  t->next_sample = t->next_sample + debt < began + MOST_DEBT ? t->next_sample + debt : began + MOST_DEBT;
}

// Earlier stamps are read, and the clocks are tied, while the GPU is busy with the work before this one.
RARE void stamp(struct thread* t, word stream, enum prediction prediction) {
  static int reads_at_exit;
  int64_t began = t->last_end;
  if (prediction == LAST_BEFORE_WAIT && began < t->next_sample) {
    t->skipped_stamps++;
    return;
  }
  if (!can_stamp() || !begin_event_use()) return;
  struct timeline* l = timeline_of(current_context());
  const struct stamp* placed = l ? place(t, l, stream) : NULL;
  if (l && SWAP_IF(l->reading, 0, 1)) {
    read_stamps(t, l, placed);
    if (began >= l->next_tie) tie_clocks(l);
    STORE(l->reading, 0);
  }
  end_event_use();
  // This late, it runs before the handlers with which the runtime and the driver shut down.
  if (!LOAD(reads_at_exit) && SWAP_IF(reads_at_exit, 0, 1)) atexit(read_at_exit);
  charge(t, began);
}

static void read_last_stamps(struct thread* t, struct timeline* l) {
  if (!SWAP_IF(l->reading, 0, 1)) return;
  read_stamps(t, l, NULL);
  if (l->oldest != LOAD(l->next) && now() - l->base_time > SECOND && l->context == current_context()) {
    tie_clocks(l);
    read_stamps(t, l, NULL);
  }
  STORE(l->reading, 0);
}

RARE void read_all_stamps(void) {
  int saved_errno = errno;
  for (struct timeline* l = timelines; l < timelines + CONTEXTS; l++) {
    struct thread* t = LOAD(l->oldest) != LOAD(l->next) ? enter() : NULL;
    if (!t) continue;
    if (begin_event_use()) {
      read_last_stamps(t, l);
      end_event_use();
    }
    leave();
  }
  errno = saved_errno;
}

static void destroy_event(word event) {
  if (event) driver.cuEventDestroy_v2(event);
}

// Events must be paused.
void destroy_stamps(void) {
  for (struct timeline* l = timelines; l < timelines + CONTEXTS; l++) {
    if (!LOAD(l->context)) continue;
    if (!any_capture()) {
      for (int i = 0; i < STAMPS; i++) destroy_event(l->stamps[i].event);
      destroy_event(l->base);
      destroy_event(l->spare_base);
      if (l->stream && driver.cuStreamDestroy_v2) driver.cuStreamDestroy_v2(l->stream);
    }
    memset(l, 0, sizeof *l);
  }
}

void forget_parents_stamps(void) {
  for (struct timeline* l = timelines; l < timelines + CONTEXTS; l++)
    if (l->context) memset(l, 0, sizeof *l);
}
