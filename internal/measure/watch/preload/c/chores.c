// Tells whether a thread that sleeps again and again has found something to do since its last sleep. What it does
// between any two sleeps are its chores, which are no sign of that.
#include "standin.h"

enum { CHORES_STEP = 10 * MICROSECOND, MOST_SPREAD = 2 * MILLISECOND, LONGEST_CHORES = 20 * MILLISECOND };
// A thread that has signalled or written after most of its first sleeps publishes by its own clock. Python's queues
// signal only if their taker is waiting.
enum { FIRST_SLEEPS = 32 };

void note_giving(void) { self.chores.gave = 1; }

// A thread that is woken for its work has no chores, and no clock of its own.
void forget_chores(void) {
  self.chores.length = self.chores.givings = 0;
  self.chores.sleeps = FIRST_SLEEPS;
}

int is_publisher(void) { return 2 * self.chores.givings > FIRST_SLEEPS; }

int is_idle_since_sleep(int64_t at) {
  const struct chores* c = &self.chores;
  if (!c->woke || (c->gave && !is_publisher())) return 0;
  return at - c->woke < SHORTEST_WORK + c->length + (c->length < MOST_SPREAD ? c->length : MOST_SPREAD);
}

// They are taken to be about the least that it has done of late. Once it has been seen idle they can grow no further
// than they vary, or a thread that has fallen behind for good would come to seem idle.
void learn_chores(const struct record* sleep) {
  struct chores* c = &self.chores;
  if (c->woke) {
    int64_t worked = sleep->start - c->woke;
    if (!c->most && is_idle_since_sleep(sleep->start)) c->most = worked + MOST_SPREAD;
    c->length += c->length / 8 + CHORES_STEP;
    if (c->length > worked) c->length = worked;
    int64_t most = c->most ? c->most : LONGEST_CHORES;
    if (c->length > most) c->length = most;
  }
  if (c->sleeps < FIRST_SLEEPS) {
    c->sleeps++;
    c->givings += c->gave;
  }
  c->woke = sleep->end;
  c->gave = 0;
}
