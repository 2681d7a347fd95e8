// What every wrapper does: forward the call, and record it.
#include "standin.h"

// A poll after a longer pause is not part of the same wait.
enum { LONGEST_POLL_GAP = 2 * MILLISECOND };

static RARE int tear_down(function f, const word* a) {
  int saved_errno = errno;
  pause_brackets();
  destroy_brackets();
  errno = saved_errno;
  int result = forward(f, a);
  resume_brackets();
  forget_sent_kernels();
  return result;
}

static RARE int get_kernel(const struct entry* e, function f, const word* a) {
  int result = forward(f, a);
  int saved_errno = errno;
  if (!result && a[1] && open_directory())
    name_kernel(*(word*)a[1], e->kind == GET_KERNEL ? (const char*)a[3] : known_name(a[2]));
  errno = saved_errno;
  return result;
}

static void extend_poll(struct thread* t, const struct record* r) {
  struct record* poll = record_at(t, t->written - 1);
  poll->end = r->end;
  poll->flags = r->flags;
  cpu_within_call(t, poll);
}

static void add_call(struct thread* t, struct record* r, const struct entry* e, const word* a) {
  // Only arguments that the driver has accepted are safe to follow.
  if (!(r->flags & FAILED)) describe(t, r, e, a);
  r->api = api_slot(t, e - entries);
  if (r->kind == LAUNCH && r->object) r->name = kernel_slot(t, r->object);
  append(t, r);
}

static int record_call(struct thread* t, int64_t arrival, const struct entry* e, function f, const word* a) {
  int* error = t->error;
  int programs_errno = *error;
  word stream = stream_of(e, a);
  int captured = (e->stream || e->shape == LAUNCH_CONFIG) && is_captured(stream);
  struct record r;
  start_record(&r, arrival, e->kind, e->flags | (captured ? CAPTURED : 0));
  int same_wait = e->kind == QUERY && t->polling && r.start - t->last_end < LONGEST_POLL_GAP;
  if (!same_wait) cpu_before_call(t, &r);
  int bracket = e->kind <= MEMSET && e->shape != LAUNCH_LIST && t->ring ? open_bracket(stream) : NO_BRACKET;
  if (SELDOM(bracket != NO_BRACKET)) restart_record(&r);

  *error = programs_errno;
  int result = forward(f, a);
  programs_errno = *error;

  r.end = now();
  if (SELDOM(bracket != NO_BRACKET)) bracket = close_bracket(bracket, stream, !result);
  if (SELDOM(result)) r.flags |= e->kind == QUERY && result == ERROR_NOT_READY ? NOT_READY : FAILED;
  int kept = same_wait && t->polling;  // a fork within the call has ended the wait
  if (kept) {
    extend_poll(t, &r);
  } else {
    cpu_within_call(t, &r);
    kept = room_or_drop(t);
    if (kept) add_call(t, &r, e, a);
  }
  t->polling = kept && r.flags & NOT_READY;
  if (SELDOM(bracket != NO_BRACKET)) await_bracket(kept ? t : NULL, bracket);
  else collect_brackets(t);
  publish(t);
  leave();
  *error = programs_errno;
  return result;
}

int intercept(int wrapper, const word* a) {
  const struct entry* e = &entries[wrapper / 2];
  // The clock comes first. After a sleep the caches are cold, and the time for the rest would be
  // missing from a short frame.
  int64_t arrival = e->kind <= QUERY ? now() : 0;
  function f = target_of(wrapper);
  if (e->kind == FREE || e->kind == TEAR_DOWN) forget_memory_types();
  if (SELDOM(!f)) return ERROR_NOT_FOUND;
  struct thread* t = e->kind <= QUERY ? enter() : NULL;
  if (!SELDOM(!t)) return record_call(t, arrival, e, f, a);
  switch (e->kind) {
    case PROC_ADDRESS: return get_proc_address(f, a);
    case BEGIN_CAPTURE: return begin_capture(f, a);
    case END_CAPTURE: return end_capture(f, a, stream_of(e, a));
    case GET_KERNEL:
    case GET_KERNELS_FUNCTION: return get_kernel(e, f, a);
    case TEAR_DOWN: return tear_down(f, a);
    default: return forward(f, a);
  }
}
