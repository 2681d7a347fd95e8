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
  return usage.ru_nvcsw == before && usage.ru_nivcsw > 0;
}

// Returns the CPU time within a span that has just ended, or -1 if short waits leave it in doubt.
static RARE int64_t cpu_within(struct thread* t, int64_t from, int64_t to) {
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

static RARE void read_gap(struct thread* t, struct record* r, int long_gap) {
  int64_t used = cpu_within(t, t->last_end, r->start);
  if (long_gap) r->cpu_before = used;
  // The reading counts into the gap, since it is where the kernel often finds the thread's turn to be over.
  if (now() - t->last_end - used >= SHORTEST_SLEEP && stayed_awake(t)) r->cpu_before = PREEMPTED + used;
  if (r->kind != RANGE_BEGIN) restart_record(r);  // a range has begun, and so includes the reading
}

static RARE void read_call(struct thread* t, struct record* r) {
  r->cpu = cpu_within(t, r->start, r->end);
  if (r->end - r->start - r->cpu >= SHORTEST_SLEEP) stayed_awake(t);  // a blocking wait is no sleep in the next gap
}

void cpu_before_call(struct thread* t, struct record* r) {
  if (SELDOM(t->polling)) t->maybe_asleep += t->last_end - record_at(t, t->written - 1)->start;
  int long_gap = r->start - t->last_end >= LONG_SPAN;
  if (SELDOM(long_gap || r->start - t->anchor >= OLDEST_ANCHOR)) read_gap(t, r, long_gap);
}

void cpu_within_call(struct thread* t, struct record* r) {
  t->last_end = r->end;
  if (r->flags & NOT_READY) return;  // the wait may go on
  int64_t span = r->end - r->start;
  if (SELDOM(span >= LONG_SPAN)) read_call(t, r);
  else if (r->kind >= SYNC_DEVICE || (r->kind == COPY && !(r->flags & ASYNC))) t->maybe_asleep += span;
}
