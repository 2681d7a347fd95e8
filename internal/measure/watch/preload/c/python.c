// Tells Python's locks from its queues. It builds both from what a C program signals with, but a thread that lets go of
// a lock hands nothing to the one that takes it.
#include "standin.h"

#include <link.h>

static NEAR struct code python_code;

enum { LEFT_LOCKS = 16, NEXT_LOCK = 1 };
static word left_locks[LEFT_LOCKS];  // those of threads that have ended, until their memory is used again

static word* left_lock_for(word semaphore) { return &left_locks[scatter(semaphore) % LEFT_LOCKS]; }

// The interpreter is the program itself, or a library of it.
static int note_if_python(struct dl_phdr_info* object, size_t size, void* unused) {
  if (!has_symbol(object, "PyEval_SaveThread")) return 0;
  note_code(&python_code, object);
  return 1;
}

void notice_python(void) { dl_iterate_phdr(note_if_python, NULL); }

int is_in_python(const void* address) { return holds(&python_code, address); }

// A thread holds the first lock that it takes for as long as it lives, and is joined by waiting for that.
// The first is not seen unless Python had been noticed by the thread's birth.
void expect_life_lock(void) {
  if (LOAD(python_code.size)) self.life_lock = NEXT_LOCK;
}

// It returns HELD_SEMAPHORES if the thread does not hold it.
static int place_of(word semaphore) {
  int place = 0;
  while (place < HELD_SEMAPHORES && self.held[place] != semaphore) place++;
  return place;
}

// Python tries a semaphore before it waits for it. Some that it takes are never let go of, so the oldest gives way.
void note_attempt(word semaphore, int result) {
  self.refused = result ? semaphore : 0;
  if (result) return;
  if (SELDOM(LOAD(*left_lock_for(semaphore)) == semaphore)) STORE(*left_lock_for(semaphore), 0);
  if (self.life_lock == NEXT_LOCK) self.life_lock = semaphore;
  self.latest_held = semaphore;
  self.guarded = 0;
  if (self.spell) note_taking(semaphore);
  if (place_of(semaphore) < HELD_SEMAPHORES) return;
  int place = place_of(0) < HELD_SEMAPHORES ? place_of(0) : HELD_SEMAPHORES - 1;
  for (; place > 0; place--) self.held[place] = self.held[place - 1];
  self.held[0] = semaphore;
}

static int is_leaving(word semaphore) {
  if (semaphore != self.life_lock) return 0;
  self.life_lock = 0;
  STORE(*left_lock_for(semaphore), semaphore);
  return 1;
}

// It returns whether the thread lets go of a lock that it has taken.
int note_release(word semaphore) {
  int place = place_of(semaphore);
  if (place < HELD_SEMAPHORES) self.held[place] = 0;
  if (is_leaving(semaphore) || place == HELD_SEMAPHORES) return 0;
  self.guard = semaphore;
  self.guarded = semaphore == self.latest_held ? 0 : self.latest_held;
  return 1;
}

// A condition makes a semaphore for each wait, which it takes just before it lets go of its own lock.
word queue_of(word object, enum python_wait python) {
  if (python != NOT_A_LOCK) return 0;
  return object == self.guarded ? self.guard : object;
}

// Only the global lock has a condition. To await a signal, a thread takes a semaphore, and then asks for it again.
// Since Python 3.13, most waits are on a semaphore of their own, which tells nothing.
enum python_wait python_wait(const struct waiter* w, word object, const void* caller) {
  if (w->on != ON_SIGNAL || !is_in_python(caller)) return NOT_A_LOCK;
  if (w->shape == CONDITION) return GLOBAL_LOCK;
  if (place_of(object) < HELD_SEMAPHORES) return NOT_A_LOCK;
  if (LOAD(*left_lock_for(object)) == object) return NOT_A_LOCK;
  return object == self.refused ? LOCK : MAYBE_A_LOCK;
}
