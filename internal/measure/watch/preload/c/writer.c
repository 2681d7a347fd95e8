// Writes a thread's records into its ring. It never waits: what does not fit is counted.
#include "standin.h"

_Static_assert(sizeof(struct record) == 64 && offsetof(struct ring, records) == 4096, "layout.go expects this");

static int has_room(const struct thread* t) {
  return (int32_t)(t->written - t->read) <= CAPACITY - MOST_RECORDS_A_CALL;
}

int32_t unread(const struct thread* t) { return t->written - LOAD(t->ring->read); }

static void tell_value(struct thread* t, int kind, uint64_t value) {
  *record_at(t, t->written++) = (struct record){.kind = kind};
  record_at(t, t->written - 1)->object = value;
}

void tell_loss(struct thread* t) {
  if (t->told_dropped != t->dropped) tell_value(t, LOSS, t->dropped);
  t->told_dropped = t->dropped;
}

RARE void tell_context(struct thread* t) {
  tell_value(t, CONTEXT, t->context);
  t->told_context = t->context;
}

static RARE int find_room_or_drop(struct thread* t) {
  // The reader's counter is on a cache line of its own, and is fetched only when it matters.
  t->read = LOAD(t->ring->read);
  if (has_room(t)) {
    tell_loss(t);
    return 1;
  }
  t->dropped++;
  STORE(t->ring->dropped, t->dropped);
  return 0;
}

int room_or_drop(struct thread* t) { return !SELDOM(!has_room(t)) || find_room_or_drop(t); }

// The reader's core may still hold the line, and the driver's next lock would wait for it.
static void prefetch_to_write(const struct record* r) {
#ifdef __x86_64__
  __asm__("prefetchw %0" : : "m"(*r));  // the builtin gives one for reading
#else
  __builtin_prefetch(r, 1);
#endif
}

void append(struct thread* t, const struct record* r) {
  struct record* to = record_at(t, t->written++);
  // Field by field, a record that was only ever in registers need not pass through the stack.
  to->start = r->start;
  to->end = r->end;
  to->amount = r->amount;
  to->object = r->object;
  to->stream = r->stream;
  to->cpu = r->cpu;
  to->cpu_before = r->cpu_before;
  to->device_ms = r->device_ms;
  to->kind = r->kind;
  to->on = r->on;
  to->flags = r->flags;
  to->held = r->held;
  to->api = r->api;
  to->name = r->name;
  prefetch_to_write(record_at(t, t->written + 2));
}

// Begins a record of something that takes no time.
void begin_instant(struct thread* t, struct record* r, int kind) {
  begin_writing(t);
  start_record(r, now(), kind, 0);
  cpu_before_call(t, r);
  r->end = t->last_end = r->start;
  t->polling = 0;
}

// jetlag takes a copy of the wait to be whole if it finds the same number before and after.
void show_wait(struct thread* t, const struct record* r) {
  hide_wait(t);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  t->ring->wait = *r;
  t->ring->wait_context = t->context;
  STORE(t->ring->wait_number, ++t->waits | 1u << 31);
}

void hide_wait(struct thread* t) { STORE(t->ring->wait_number, 0); }

// Records that need no driver go on coming while none of its calls collects the brackets.
static RARE uint32_t ready_while_awaiting(struct thread* t) {
  uint32_t position = t->awaited[t->first_awaited % BRACKETS].position;
  if (t->written - position < CAPACITY / 4) return position;
  abandon_brackets(t);
  return t->written - t->polling;
}

// A poll that may go on and a call that awaits its device time are held back, with all that follows.
// jetlag reads them all the same if the process ends.
void publish(struct thread* t) {
  STORE(t->ring->written, t->written);
  STORE(t->ring->ready, SELDOM(t->first_awaited != t->end_awaited) ? ready_while_awaiting(t) : t->written - t->polling);
  STORE(t->ring->writing, 0);
}
