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

// Python tries each semaphore before it waits for it.
void note_attempt(word semaphore, int result) {
  if (!result) self.taken = semaphore;
  if (!result && self.spell) note_taking(semaphore);
  self.refused = result ? semaphore : 0;
}

// It returns whether the thread lets go of a lock that it has just taken.
int note_release(word semaphore) {
  if (self.taken != semaphore) return 0;
  self.taken = 0;
  return 1;
}

// Only the global lock has a condition. To await a signal, a thread takes a semaphore, and then asks for it again.
enum python_wait python_wait(const struct waiter* w, word object, const void* caller) {
  if (w->on != ON_SIGNAL || !is_in_python(caller)) return NOT_A_LOCK;
  if (w->shape == CONDITION) return GLOBAL_LOCK;
  return object == self.refused && object != self.taken ? LOCK : NOT_A_LOCK;
}
