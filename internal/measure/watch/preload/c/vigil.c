// Times a vigil: how long a thread stays awake once it has handed something over. If that was a frame's input, and the
// result comes meanwhile, the thread can take it with no call.
#include "standin.h"

enum { SHORTEST_VIGIL = MILLISECOND };

// A thread may also have slept where no wrapper sees it, as one that captures through an ioctl does. If it was busy for
// under half of the time, only that much is told.
static RARE void tell_vigil(int64_t until) {
  if (!is_programs_thread()) return;
  int saved_errno = errno;
  int64_t cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
  errno = saved_errno;
  int64_t busy = cpu - self.vigil.cpu + self.vigil.held;
  self.vigil.cpu = cpu;
  if (2 * busy < until - self.vigil.from) until = self.vigil.from + busy;
  if (until - self.vigil.from >= SHORTEST_VIGIL) tell_stretch(thread_id(), VIGIL, self.vigil.from, until);
}

// One that is too short to tell of goes on.
static void renew_vigil(int64_t at) {
  if (self.vigil.from && at - self.vigil.from < SHORTEST_VIGIL) return;
  if (self.vigil.from) tell_vigil(at);
  self.vigil.from = at;
  self.vigil.held = 0;
}

void begin_vigil(void) {
  if (is_programs_thread()) renew_vigil(now());
}

// It is told now, since the wait may never end.
void vigil_before_wait(const struct record* wait, enum python_wait python) {
  if (self.vigil.from && may_be_for_input(wait, python)) renew_vigil(wait->start);
}

void vigil_after_wait(const struct record* wait, enum python_wait python) {
  // Python waits for a moment until a thread that it starts has begun.
  int64_t span = wait->end - wait->start;
  int was_brief = python == LOCK || (wait->on == ON_SIGNAL && !(wait->flags & TIMED_OUT) && span < SHORTEST_VIGIL);
  if (is_rest(wait, python) && !was_brief) self.vigil.from = 0;
  else self.vigil.held += span;
}
