// Times work on the GPU, while sampling is on, with a bracket: an event before it and one after.
// An event call can break a stream capture in any thread, and an event dies with its context. So
// whoever begins a capture or destroys a context first pauses all use of the stand-in's events.
#include "standin.h"

enum { LONGEST_WORK = SECOND, POLL_INTERVAL = 20 * MICROSECOND, MOST_POLLS = 10000 };

// A thread owns a bracket from opening to collecting it. Its events are there while it has a context.
static struct bracket {
  int owned;
  word context, events[2];
} brackets[BRACKETS];
static int ever_used, users, pauses, destroying;

static void sleep_briefly(void) {
  struct timespec t = {0, POLL_INTERVAL};
  struct shelter shelter = take_shelter();
  nanosleep(&t, NULL);
  leave_shelter(shelter);
}

void end_event_use(void) { ADD(users, -1); }

int begin_event_use(void) {
  ADD(users, 1);
  if (!LOAD(pauses)) return 1;
  end_event_use();
  return 0;
}

// This waits out a few event calls of other threads.
void pause_events(void) {
  ADD(pauses, 1);
  for (int i = 0; LOAD(users) && i < MOST_POLLS; i++) sleep_briefly();
}

void resume_events(void) { ADD(pauses, -1); }

static void destroy_brackets(void) {
  for (struct bracket* b = brackets; b < brackets + BRACKETS; b++) {
    if (!__sync_lock_test_and_set(&b->context, 0) || any_capture()) continue;
    driver.cuEventDestroy_v2(b->events[0]);
    driver.cuEventDestroy_v2(b->events[1]);
  }
}

// Events must be paused. Which context is about to end is not known, so all events are destroyed.
void destroy_events(void) {
  for (int i = 0; !SWAP_IF(destroying, 0, 1) && i < MOST_POLLS; i++) sleep_briefly();
  if (LOAD(ever_used)) destroy_brackets();
  destroy_stamps();
  STORE(destroying, 0);
}

void forget_parents_brackets(void) {
  if (ever_used) memset(brackets, 0, sizeof brackets);
  ever_used = users = destroying = 0;
}

static int release(int bracket) {
  STORE(brackets[bracket].owned, 0);
  return NO_BRACKET;
}

static void create_events(struct bracket* b, word context) {
  STORE(ever_used, 1);
  if (driver.cuEventCreate(&b->events[0], 0)) return;
  if (driver.cuEventCreate(&b->events[1], 0)) driver.cuEventDestroy_v2(b->events[0]);
  else STORE(b->context, context);
}

static int take_bracket(word context) {
  for (int i = 0; i < BRACKETS; i++) {
    struct bracket* b = &brackets[i];
    word its_context = LOAD(b->context);
    if (LOAD(b->owned) || (its_context && its_context != context) || !SWAP_IF(b->owned, 0, 1)) continue;
    if (!b->context) create_events(b, context);
    return b->context == context ? i : release(i);
  }
  return NO_BRACKET;
}

int has_timing_events(void) {
  return driver.cuEventCreate && driver.cuEventRecord && driver.cuEventElapsedTime && driver.cuEventDestroy_v2;
}

static RARE int open_while_sampling(word stream, uint32_t until) {
  if (now() >> SAMPLE_UNTIL_SHIFT >= until || !has_timing_events() || !begin_event_use()) return NO_BRACKET;
  word context = current_context();
  int bracket = context ? take_bracket(context) : NO_BRACKET;
  if (bracket != NO_BRACKET && driver.cuEventRecord(brackets[bracket].events[0], stream)) bracket = release(bracket);
  end_event_use();
  return bracket;
}

int open_bracket(word stream) {
  uint32_t until = LOAD(control->sample_until);
  return SELDOM(until) ? open_while_sampling(stream, until) : NO_BRACKET;
}

RARE int close_bracket(int bracket, word stream, int ran) {
  if (!ran || !begin_event_use()) return release(bracket);
  int closed = brackets[bracket].context && !driver.cuEventRecord(brackets[bracket].events[1], stream);
  end_event_use();
  return closed ? bracket : release(bracket);
}

// Ties a bracket to the thread's last record, or gives it up if there is no thread to tie it to.
RARE void await_bracket(struct thread* t, int bracket) {
  if (!t) {
    release(bracket);
    return;
  }
  t->awaited[t->end_awaited % BRACKETS].position = t->written - 1;
  t->awaited[t->end_awaited % BRACKETS].bracket = bracket;
  t->end_awaited++;
  if (t->end_awaited - t->first_awaited > BRACKETS / 4) collect_brackets(t);
}

void abandon_brackets(struct thread* t) {
  while (t->first_awaited != t->end_awaited) release(t->awaited[t->first_awaited++ % BRACKETS].bracket);
}

static RARE void collect_awaited(struct thread* t) {
  if (!begin_event_use()) {
    abandon_brackets(t);
    return;
  }
  for (; t->first_awaited != t->end_awaited; t->first_awaited++) {
    uint32_t position = t->awaited[t->first_awaited % BRACKETS].position;
    struct bracket* b = &brackets[t->awaited[t->first_awaited % BRACKETS].bracket];
    struct record* r = record_at(t, position);
    float ms;
    int result = b->context ? driver.cuEventElapsedTime(&ms, b->events[0], b->events[1]) : ERROR_NOT_FOUND;
    // A kernel that never ends must not hold back the calls after it.
    if (result == ERROR_NOT_READY && t->last_end - r->end < LONGEST_WORK) break;
    if (!result) r->device_ms = ms;
    release(b - brackets);
  }
  end_event_use();
}

void collect_brackets(struct thread* t) {
  if (SELDOM(t->first_awaited != t->end_awaited)) collect_awaited(t);
}
