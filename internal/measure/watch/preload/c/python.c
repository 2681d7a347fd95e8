// Tells Python's locks from its queues. It builds both from what a C program signals with, but a thread that lets go of
// a lock hands nothing to the one that takes it.
#include "standin.h"

#include <link.h>

static NEAR struct code python_code;

// The interpreter is the program itself, or a library of it.
static int note_if_python(struct dl_phdr_info* object, size_t size, void* unused) {
  if (!has_symbol(object, "PyEval_SaveThread")) return 0;
  note_code(&python_code, object);
  return 1;
}

void notice_python(void) { dl_iterate_phdr(note_if_python, NULL); }

int is_in_python(const void* address) { return holds(&python_code, address); }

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
  if (self.spell) note_taking(semaphore);
  if (place_of(semaphore) < HELD_SEMAPHORES) return;
  int place = place_of(0) < HELD_SEMAPHORES ? place_of(0) : HELD_SEMAPHORES - 1;
  for (; place > 0; place--) self.held[place] = self.held[place - 1];
  self.held[0] = semaphore;
}

// It returns whether the thread lets go of a lock that it has taken.
int note_release(word semaphore) {
  int place = place_of(semaphore);
  if (place == HELD_SEMAPHORES) return 0;
  self.held[place] = 0;
  return 1;
}

// Only the global lock has a condition. To await a signal, a thread takes a semaphore, and then asks for it again.
// Since Python 3.13, most waits are on a semaphore of their own, which tells nothing.
enum python_wait python_wait(const struct waiter* w, word object, const void* caller) {
  if (w->on != ON_SIGNAL || !is_in_python(caller)) return NOT_A_LOCK;
  if (w->shape == CONDITION) return GLOBAL_LOCK;
  if (place_of(object) < HELD_SEMAPHORES) return NOT_A_LOCK;
  return object == self.refused ? LOCK : MAYBE_A_LOCK;
}
