// Tells when a function that the program has put on a stream has run.
#include "standin.h"

struct callback {
  word function, data;
  uint32_t ticket;
};

uint32_t new_ticket(void) {
  static uint32_t last;
  uint32_t ticket = ADD(last, 1);
  return ticket ? ticket : ADD(last, 1);
}

// Whatever the function wakes may get a result from it.
static void begin_callback(void) {
  int saved_errno = errno;
  struct thread* t = enter();
  if (t) {
    t->has_work = 1;
    leave();
  }
  errno = saved_errno;
}

static void end_callback(struct callback* c) {
  int saved_errno = errno;
  // A driver might run the function within one of its calls, where nothing can be recorded.
  if (self.inside) count_lost_call();
  struct thread* t = enter();
  if (t) {
    leave_spell_to_frames();
    struct record r;
    begin_instant(t, &r, CALLBACK);
    r.object = c->ticket;
    if (room_or_drop(t)) append(t, &r);
    publish(t);
    leave();
  }
  free(c);
  errno = saved_errno;
}

static void run_host_function(struct callback* c) {
  begin_callback();
  ((void (*)(word))c->function)(c->data);
  end_callback(c);
}

static void run_stream_callback(word stream, int status, struct callback* c) {
  begin_callback();
  ((void (*)(word, int, word))c->function)(stream, status, c->data);
  end_callback(c);
}

// A graph may run its function any number of times, so a captured one is left as it is.
RARE int forward_host_function(const struct entry* e, function f, const word* a, struct record* r) {
  if (r->flags & CAPTURED || !a[2]) return forward(f, a);
  int saved_errno = errno;
  struct callback* c = malloc(sizeof *c);
  errno = saved_errno;
  if (!c) {
    count_lost_call();
    return forward(f, a);
  }
  *c = (struct callback){a[2], a[3], new_ticket()};
  r->object = c->ticket;
  word runner = e->shape == STREAM_CALLBACK ? (word)run_stream_callback : (word)run_host_function;
  const word changed[MOST_ARGUMENTS + 1] = {0, a[1], runner, (word)c, a[4]};
  int result = forward(f, changed);
  saved_errno = errno;
  if (result) free(c);
  errno = saved_errno;
  return result;
}
