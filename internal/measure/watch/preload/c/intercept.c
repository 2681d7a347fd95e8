// What every wrapper of the driver does: forward the call, and record it.
#include "standin.h"

// A poll after a longer pause is not part of the same wait.
enum { LONGEST_POLL_GAP = 2 * MILLISECOND };
// Polls of several things by turns cannot be merged, and would fill the ring.
enum { MOST_POLLS_IN_A_ROW = 8 };

static RARE int tear_down(function f, const word* a) {
  int saved_errno = errno;
  read_all_stamps();
  pause_events();
  destroy_events();
  errno = saved_errno;
  int result = forward(f, a);
  resume_events();
  return result;
}

static RARE int unload(const struct entry* e, function f, const word* a) {
  int result = e->kind == TEAR_DOWN ? tear_down(f, a) : forward(f, a);
  forget_sent_kernels();
  return result;
}

static RARE int get_kernel(const struct entry* e, function f, const word* a) {
  int result = forward(f, a);
  int saved_errno = errno;
  if (!result && a[1] && is_switched_on())
    name_kernel(*(word*)a[1], e->kind == GET_KERNEL ? (const char*)a[3] : known_name(a[2]));
  errno = saved_errno;
  return result;
}

static RARE int make_stream(function f, const word* a) {
  int result = forward(f, a);
  if (!result) keep_stream(a);
  return result;
}

static RARE void ask_context(struct thread* t, const struct entry* e, const word* a) {
  note_driver_version();
  word named = e->shape == OF_CONTEXT ? a[1] : 0;
  t->context = named ? named : current_context();
  t->knows_context = t->context && !named;
}

// Launches are too many to ask for each. They rely on the last answer, until the thread switches its context.
static void find_context(struct thread* t, const struct entry* e, const word* a, word stream) {
  if (SELDOM(!t->knows_context) || (e->kind != LAUNCH && stream <= STREAM_PER_THREAD)) ask_context(t, e, a);
}

static int continues_polls(const struct thread* t, const struct record* r) {
  return r->kind == QUERY && t->polling && r->start - t->last_end < LONGEST_POLL_GAP;
}

static int polls_the_same(const struct thread* t, const struct record* r) {
  const struct record* poll = record_at(t, t->written - 1);
  return poll->object == r->object && poll->stream == r->stream && poll->api == r->api;
}

static void extend_poll(struct thread* t, const struct record* r) {
  struct record* poll = record_at(t, t->written - 1);
  poll->end = r->end;
  // jetlag takes the record to be finished once it lacks NOT_READY.
  STORE(poll->flags, r->flags | (poll->flags & (PREEMPTED | FAULTED)));
  cpu_within_call(t, poll);
}

static int add_call(struct thread* t, struct record* r, const struct entry* e, const word* a) {
  cpu_within_call(t, r);
  if (!room_or_drop(t)) return 0;
  // Only arguments that the driver has accepted are safe to follow.
  if (!(r->flags & FAILED)) {
    describe(t, r, e, a);
    if (e->kind == LAUNCH && r->object) r->name = kernel_slot(t, r->object);
  }
  if (SELDOM(t->context != t->told_context)) tell_context(t);
  append(t, r);
  return 1;
}

static int waits_for_gpu(const struct record* r) {
  if (r->kind == COPY) return r->flags & TO_HOST && (!(r->flags & ASYNC) || r->flags & PAGEABLE);
  return (r->kind >= SYNC_DEVICE && r->kind <= QUERY) || r->kind == HOST_FUNC;
}

// A wait for work that has long been done shows nothing of a frame.
static int has_part_in_frame(const struct record* r) {
  enum { SHORTEST_GPU_WAIT = 50 * MICROSECOND };
  return r->kind <= EXTERNAL || r->flags & NOT_READY || (waits_for_gpu(r) && r->end - r->start >= SHORTEST_GPU_WAIT);
}

static void stamp_if_last(struct thread* t, const struct record* r) {
  if (r->flags & (FAILED | CAPTURED) || !LOAD(control->stamps)) return;
  if (waits_for_gpu(r)) {
    learn_from_wait(t, r);
  } else if (r->kind == WAIT_EVENT) {
    learn_from_joining(t, r->stream, r->object);
  } else if (r->kind <= EXTERNAL || r->kind == RECORD_EVENT) {
    enum prediction prediction = predict(t, r);
    if (SELDOM(prediction != NOT_LAST)) stamp(t, r->stream, prediction);
  }
}

static int record_call(struct thread* t, int64_t arrival, const struct entry* e, function f, const word* a) {
  int* error = t->error;
  int programs_errno = *error;
  word stream = stream_of(e, a);
  int captured = (e->stream || e->shape == LAUNCH_CONFIG) && is_captured(stream);
  struct record r;
  start_record(&r, arrival, e->kind, e->flags | (captured ? CAPTURED : 0));
  if (e->kind != ALLOC && e->kind != FREE && e->kind != NEW_STREAM) t->has_work = 1;
  r.api = e - entries;
  r.object = a[e->object];
  r.stream = stream ? stream : STREAM_LEGACY;
  int more_polls = continues_polls(t, &r);
  int same_wait = more_polls && polls_the_same(t, &r);
  if (!same_wait) {
    cpu_before_call(t, &r);
    find_context(t, e, a, stream);
  }
  int bracket = e->kind <= MEMSET && e->shape != LAUNCH_LIST ? open_bracket(stream) : NO_BRACKET;
  if (SELDOM(bracket != NO_BRACKET)) restart_record(&r);
  int may_wait = e->kind == COPY || (e->kind >= SYNC_DEVICE && e->kind <= SYNC_EVENT);
  if (may_wait) show_wait(t, &r);

  *error = programs_errno;
  int result = e->kind == HOST_FUNC ? forward_host_function(e, f, a, &r) : forward(f, a);
  programs_errno = *error;

  begin_writing(t);
  r.end = now();
  if (may_wait) hide_wait(t);
  if (SELDOM(bracket != NO_BRACKET)) bracket = close_bracket(bracket, stream, !result);
  if (SELDOM(result)) r.flags |= e->kind == QUERY && result == ERROR_NOT_READY ? NOT_READY : FAILED;
  if (e->kind == NEW_STREAM && !result) r.flags |= keep_stream(a);
  self.chores.woke = 0;
  if (SELDOM(self.spell || self.vigil.from) && has_part_in_frame(&r)) leave_spell_to_frames();
  int kept = 1;
  if (same_wait) {
    extend_poll(t, &r);
  } else if (!more_polls || !(r.flags & NOT_READY) || t->polls < MOST_POLLS_IN_A_ROW) {
    kept = add_call(t, &r, e, a);
    if (e->kind == QUERY) t->polls = more_polls ? t->polls + 1 : 1;
  }
  t->polling = kept && r.flags & NOT_READY;
  if (SELDOM(bracket != NO_BRACKET)) await_bracket(kept ? t : NULL, bracket);
  else collect_brackets(t);
  publish(t);
  if (kept) stamp_if_last(t, &r);
  leave();
  *error = programs_errno;
  return result;
}

int intercept(int wrapper, const word* a) {
  const struct entry* e = &entries[wrapper / 2];
  int is_recorded = is_awake() && e->kind <= NEW_STREAM;
  // The clock comes early. After a sleep the caches are cold, and the time for the rest would be
  // missing from a short frame.
  int64_t arrival = is_recorded ? now() : 0;
  function f = target_of(wrapper);
  if (e->kind == FREE || e->kind == UNLOAD || e->kind == TEAR_DOWN) forget_memory_types();
  if (SELDOM(!f)) return ERROR_NOT_FOUND;
  struct thread* t = is_recorded ? enter() : NULL;
  if (!SELDOM(!t)) return record_call(t, arrival, e, f, a);
  if ((e->kind == SWITCH_CONTEXT || e->kind == TEAR_DOWN) && self.thread) self.thread->knows_context = 0;
  switch (e->kind) {
    case NEW_STREAM: return make_stream(f, a);
    case PROC_ADDRESS: return get_proc_address(f, a);
    case BEGIN_CAPTURE: return begin_capture(f, a);
    case END_CAPTURE: return end_capture(f, a, stream_of(e, a));
    case GET_KERNEL:
    case GET_KERNELS_FUNCTION: return get_kernel(e, f, a);
    case UNLOAD:
    case TEAR_DOWN: return unload(e, f, a);
    default: return forward(f, a);
  }
}
