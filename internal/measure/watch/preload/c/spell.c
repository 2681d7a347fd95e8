// Follows a thread that may have been handed a result, until it next waits for input. It may never call the driver,
// and making a ring within one of its waits would not be safe, so this goes into the process's file.
#include "standin.h"

// So many waits in a row that bring nothing from a giver may still be for the same input.
enum { MOST_WAITS_ASIDE = 8 };

static pthread_key_t spell_key;
static int has_spell_key;

// A spell that began with an earlier recorder, or before a fork, is not this thread's to change.
static struct spell* own_spell(void) {
  if (self.spell && (self.spell_generation != LOAD(generation) || !owns_its_rings())) self.spell = NULL;
  return self.spell;
}

static int phase_of(const struct spell* s) { return s->state % SPELL_PHASES; }

static void set_phase(struct spell* s, int phase) { STORE(s->state, s->state - phase_of(s) + SPELL_PHASES + phase); }

static void end_spell(int phase) {
  set_phase(self.spell, phase);
  self.spell = NULL;
}

static void end_spell_with_thread(void* unused) {
  struct spell* s = own_spell();
  if (!s) return;
  if (phase_of(s) != SPELL_PAUSED) s->end = now();
  s->aside = 0;
  end_spell(SPELL_ENDED);
}

// The first keys of a process need no memory when they are set.
void set_up_spells(void) { has_spell_key = !pthread_key_create(&spell_key, end_spell_with_thread); }

// It takes the first free place, so that few pages are ever touched.
static struct spell* claim_spell(struct process* p) {
  for (int i = 0; i < MOST_SPELLS / 32; i++) {
    for (uint32_t taken = LOAD(p->spells_taken[i]); ~taken; taken = LOAD(p->spells_taken[i])) {
      int bit = __builtin_ctz(~taken);
      if (SWAP_IF(p->spells_taken[i], taken, taken | 1u << bit)) return &p->spells[32 * i + bit];
    }
  }
  count_lost_call();
  return NULL;
}

static void begin_spell(int64_t start, uint32_t site, struct gift gift) {
  struct process* p = process_file();
  struct spell* s = p && has_spell_key ? claim_spell(p) : NULL;
  if (!s) return;
  *s = (struct spell){.thread = thread_id(), .giver = gift.giver, .site = site, .given_at = gift.at, .start = start};
  set_phase(s, SPELL_BUSY);
  self.spell = s;
  self.spell_generation = LOAD(generation);
  self.waits_aside = gift.giver ? 0 : self.waits_aside + 1;
  pthread_setspecific(spell_key, s);
}

static int may_be_for_input(const struct record* wait, int is_lock) {
  return !is_lock && (wait->on == ON_SIGNAL || wait->on == ON_SLEEP || wait->on == ON_READ || wait->on == ON_JOIN);
}

void spell_before_wait(const struct record* wait, int is_lock) {
  struct spell* s = own_spell();
  if (!s) return;
  if (!may_be_for_input(wait, is_lock)) {
    if (phase_of(s) == SPELL_BUSY) set_phase(s, SPELL_HELD);
    return;
  }
  int may_be_aside = wait->on == ON_SIGNAL || wait->on == ON_JOIN || wait->flags & REPLY;
  s->end = wait->start;
  s->aside = may_be_aside && self.waits_aside < MOST_WAITS_ASIDE ? wait->stream : 0;
  s->flags = wait->flags & REPLY;
  set_phase(s, SPELL_PAUSED);
}

// After a poll, it is the read that finds the giver. The spell is then of the poll's site, where the next will end.
void spell_after_wait(const struct record* wait, int is_lock, int polled, struct gift gift) {
  struct spell* s = own_spell();
  if (!may_be_for_input(wait, is_lock)) {
    if (s && (phase_of(s) == SPELL_HELD || wait->on == ON_DISK)) set_phase(s, SPELL_BUSY);
    return;
  }
  uint32_t site = wait->on == ON_READ && !polled && self.poll_site ? self.poll_site : wait->stream;
  self.poll_site = polled ? site : 0;
  if (s && wait->flags & IMMEDIATE && (s->giver || !gift.giver)) {
    set_phase(s, SPELL_BUSY);
    return;
  }
  if (s && wait->flags & TIMED_OUT) s->aside = 0;
  int may_go_on = s && s->aside;
  if (s) end_spell(SPELL_ENDED);
  if (gift.giver || may_go_on) begin_spell(wait->end, site, gift);
}

// What a thread does in a ROS 2 callback, or around work on the GPU, is in frames already.
RARE void leave_spell_to_frames(void) {
  if (own_spell()) end_spell(SPELL_FRAMED);
}

struct newborn {
  void* (*function)(void*);
  void* argument;
  struct gift gift;
};

static RARE void* greet(struct newborn* n) {
  void* argument = n->argument;
  set_inside(1);
  begin_spell(now(), 0, n->gift);
  leave();
  free(n);
  return argument;
}

// This ends in a jump, so that the thread's stack is as deep as it would have been, and its waits have the same sites.
static void* run_newborn(void* newborn) {
  void* (*function)(void*) = ((struct newborn*)newborn)->function;
  return function(greet(newborn));
}

// A thread may be started for one result.
RARE int start_thread(libc_function create, word thread, word attributes, word function, word argument) {
  int saved_errno = errno;
  struct newborn* n = may_hold_result() && is_recording() ? malloc(sizeof *n) : NULL;
  errno = saved_errno;
  if (!n) return create(thread, attributes, function, argument);
  *n = (struct newborn){(void* (*)(void*))function, (void*)argument, {thread_id(), now()}};
  int error = create(thread, attributes, run_newborn, n);
  if (error) free(n);
  return error;
}
