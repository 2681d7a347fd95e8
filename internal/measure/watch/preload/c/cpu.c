// A thread's CPU time costs a system call, so it is read only after a long call or gap. The short
// ones since the reading before, the anchor, are taken to have kept the thread busy.
#include "standin.h"

#include <sys/resource.h>

enum { SHORTEST_SLEEP = 50 * MICROSECOND, LONG_SPAN = 100 * MICROSECOND, OLDEST_ANCHOR = 2 * MILLISECOND };

// Tells whether the thread is known not to have slept since this was last asked. Some sandboxes count no switches.
static RARE int stayed_awake(struct thread* t) {
  struct rusage usage;
  if (getrusage(RUSAGE_THREAD, &usage)) return 0;
  long before = t->sleeps;
  t->sleeps = usage.ru_nvcsw;
  t->faults = usage.ru_majflt;
  return usage.ru_nvcsw == before && usage.ru_nivcsw > 0;
}

// Returns the CPU time within a span that has just ended, or -1 if short waits leave it in doubt.
static RARE int64_t cpu_within(struct thread* t, int64_t from, int64_t to) {
  call_roll(to);
  int64_t cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
  int64_t span = to - from;
  int64_t used = cpu - t->anchor_cpu - (from - t->anchor);
  int known = t->anchor && t->maybe_asleep <= span / 8;
  t->anchor = to;
  t->anchor_cpu = cpu;
  t->maybe_asleep = 0;
  if (!known) return -1;
  if (used < 0) return 0;
  return used > span ? span : used;
}

static int64_t unmeasured_since(const struct thread* t) { return t->anchor > t->last_end ? t->anchor : t->last_end; }

// A gap may be measured in parts, because a wait that is too short to be recorded does not end it.
static RARE void measure_gap(struct thread* t, int64_t until) {
  int64_t from = unmeasured_since(t);
  if (t->gap.since != t->last_end) t->gap = (struct gap){.since = t->last_end};
  int64_t used = cpu_within(t, from, until);
  if (used < 0) t->gap.unknown = 1;
  else t->gap.off_cpu += until - from - used;
  // The reading counts into the gap, since it is where the kernel often finds the thread's turn to be over.
  if (now() - from - used < SHORTEST_SLEEP) return;
  long faults = t->faults;
  if (stayed_awake(t)) t->gap.preempted = 1;
  else t->gap.slept = 1;
  t->gap.faulted |= t->faults != faults;
}

static void tell_gap(const struct thread* t, struct record* r) {
  if (t->gap.since != t->last_end) return;
  int64_t span = r->start - t->last_end;
  if (span >= LONG_SPAN && !t->gap.unknown) r->cpu_before = span - t->gap.off_cpu;
  if (t->gap.preempted && !t->gap.slept) r->flags |= PREEMPTED;
  if (t->gap.faulted) r->flags |= FAULTED;
}

static RARE void read_gap(struct thread* t, struct record* r) {
  measure_gap(t, r->start);
  tell_gap(t, r);
  if (r->kind != RANGE_BEGIN) restart_record(r);  // a range has begun, and so includes the reading
}

static RARE void read_call(struct thread* t, struct record* r) {
  r->cpu = cpu_within(t, r->start, r->end);
  // A blocking wait is no sleep in the next gap.
  if (r->kind == BLOCK || r->end - r->start - r->cpu >= SHORTEST_SLEEP) stayed_awake(t);
}

static void end_polls(struct thread* t) {
  if (SELDOM(t->polling) && t->anchor <= t->last_end)
    t->maybe_asleep += t->last_end - record_at(t, t->written - 1)->start;
}

void cpu_before_call(struct thread* t, struct record* r) {
  end_polls(t);
  if (SELDOM(r->start - t->last_end >= LONG_SPAN || r->start - t->anchor >= OLDEST_ANCHOR)) read_gap(t, r);
}

void cpu_within_call(struct thread* t, struct record* r) {
  t->last_end = r->end;
  if (r->flags & NOT_READY) return;  // the wait may go on
  int64_t span = r->end - r->start;
  int may_sleep = (r->kind >= SYNC_DEVICE && r->kind <= QUERY) || (r->kind == COPY && !(r->flags & ASYNC));
  if (SELDOM(span >= LONG_SPAN)) read_call(t, r);
  else if (may_sleep) t->maybe_asleep += span;
}

void cpu_before_block(struct thread* t, struct record* r) {
  if (r->start - unmeasured_since(t) < LONG_SPAN) return;
  end_polls(t);
  measure_gap(t, r->start);
  restart_record(r);
}

void cpu_around_block(struct thread* t, struct record* r, int waited) {
  end_polls(t);
  tell_gap(t, r);
  t->last_end = r->end;
  if (waited) read_call(t, r);
}
