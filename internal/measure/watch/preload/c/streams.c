// Keeps which streams are non-blocking, for a recorder that comes after they were made. It would otherwise take a wait
// for the default stream to cover their work.
#include "standin.h"

enum { KEPT_STREAMS = 1024, CREATE_NON_BLOCKING = 1 };

// Past so many, the oldest makes room. The driver gives a destroyed stream's handle to a later one.
static word non_blocking[KEPT_STREAMS];
static uint32_t stream_count;

RARE int keep_stream(const word* a) {
  word stream = a[1] ? *(const word*)a[1] : 0;
  for (uint32_t i = 0; i < KEPT_STREAMS && i < LOAD(stream_count); i++) (void)SWAP_IF(non_blocking[i], stream, 0);
  if (!(a[2] & CREATE_NON_BLOCKING)) return 0;
  for (uint32_t i = 0; i < KEPT_STREAMS && i < LOAD(stream_count); i++)
    if (SWAP_IF(non_blocking[i], 0, stream)) return NON_BLOCKING;
  STORE(non_blocking[(ADD(stream_count, 1) - 1) % KEPT_STREAMS], stream);
  return NON_BLOCKING;
}

// Only the first thread that comes to a recorder tells them. Its ring is empty, and so has room.
void tell_kept_streams(struct thread* t, int64_t at) {
  static uint32_t told;
  if (__atomic_exchange_n(&told, t->generation, __ATOMIC_ACQ_REL) == t->generation) return;
  struct record r;
  start_record(&r, at, NEW_STREAM, NON_BLOCKING);
  r.end = at;
  r.api = entry_named("cuStreamCreate");
  for (int i = 0; i < KEPT_STREAMS; i++) {
    r.stream = LOAD(non_blocking[i]);
    if (r.stream) append(t, &r);
  }
}
