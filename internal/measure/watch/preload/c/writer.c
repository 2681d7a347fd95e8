// Writes a thread's records into its ring. It never waits: what does not fit is counted.
#include "standin.h"

_Static_assert(sizeof(struct record) == 64 && offsetof(struct ring, records) == 4096, "layout.go expects this");

// A call may be preceded by the texts of its function and its kernel.
enum { MOST_RECORDS_A_CALL = 1 + 2 * (LONGEST_NAME / TEXT_PART + 1) };

static int has_room(const struct thread* t) {
  return (int32_t)(t->written - t->read) <= CAPACITY - MOST_RECORDS_A_CALL;
}

static RARE int find_room_or_drop(struct thread* t) {
  if (!t->ring) {
    struct directory* directory = open_directory();
    if (directory) ADD(directory->ringless_calls, 1);
    return 0;
  }
  // The reader's counter is on a cache line of its own, and is fetched only when it matters.
  t->read = LOAD(t->ring->read);
  if (has_room(t)) return 1;
  t->dropped++;
  STORE(t->ring->dropped, t->dropped);
  if (t->dropped % 1024 == 0) stop_if_abandoned(t);
  return 0;
}

int room_or_drop(struct thread* t) { return !SELDOM(!t->ring || !has_room(t)) || find_room_or_drop(t); }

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
  to->bytes = r->bytes;
  to->object = r->object;
  to->cpu = r->cpu;
  to->cpu_before = r->cpu_before;
  to->device_ms = r->device_ms;
  to->dropped = t->dropped;
  to->kind = r->kind;
  to->flags = r->flags;
  to->held = r->held;
  to->api = r->api;
  to->name = r->name;
  prefetch_to_write(record_at(t, t->written + 2));
}

// A poll that may go on and a call that awaits its device time are held back, with all that follows.
// jetlag reads them all the same if the thread ends.
void publish(struct thread* t) {
  if (SELDOM(!t->ring)) return;
  int awaiting = t->first_awaited != t->end_awaited;
  STORE(t->ring->written, t->written);
  STORE(t->ring->ready, SELDOM(awaiting) ? t->awaited[t->first_awaited % BRACKETS].position : t->written - t->polling);
}
