// A thread's CPU time costs a system call, so it is read only after a long call or gap. The short
// ones since the reading before, the anchor, are taken to have kept the thread busy.
#include "standin.h"

enum { LONG_SPAN = 100 * MICROSECOND, OLDEST_ANCHOR = 2 * MILLISECOND };

// Returns the CPU time within a span that has just ended, or -1 if short waits leave it in doubt.
static RARE int64_t cpu_within(struct thread* t, int64_t from, int64_t to) {
  int64_t cpu = read_clock(CLOCK_THREAD_CPUTIME_ID), span = to - from;
  int64_t used = cpu - t->anchor_cpu - (from - t->anchor);
  int known = t->anchor && t->maybe_asleep <= span / 8;
  t->anchor = to;
  t->anchor_cpu = cpu;
  t->maybe_asleep = 0;
  return !known ? -1 : used < 0 ? 0 : used > span ? span : used;
}

void cpu_before_call(struct thread* t, struct record* r) {
  if (SELDOM(t->polling)) t->maybe_asleep += t->last_end - record_at(t, t->written - 1)->start;
  int long_gap = r->start - t->last_end >= LONG_SPAN;
  if (!SELDOM(long_gap || r->start - t->anchor >= OLDEST_ANCHOR)) return;
  int64_t used = cpu_within(t, t->last_end, r->start);
  if (long_gap) r->cpu_before = used;
  if (r->kind != RANGE_BEGIN) restart_record(r);  // a range has begun, and so includes the reading
}

void cpu_within_call(struct thread* t, struct record* r) {
  t->last_end = r->end;
  if (r->flags & NOT_READY) return;  // the wait may go on
  int64_t span = r->end - r->start;
  if (SELDOM(span >= LONG_SPAN)) r->cpu = cpu_within(t, r->start, r->end);
  else if (r->kind >= SYNC_DEVICE || (r->kind == COPY && !(r->flags & ASYNC))) t->maybe_asleep += span;
}
