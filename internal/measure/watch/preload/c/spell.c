// Follows a thread that may have been handed a result, until it next waits for input. It may never call the driver,
// and making a ring within one of its waits would not be safe, so this goes into the process's file.
#include "standin.h"

// So many waits in a row that bring nothing from a giver may still be for the same input.
enum { MOST_WAITS_ASIDE = 8 };
// Python waits for its locks and its queues at one site, so locks get an even one, which no real site is.
enum { SITE_OF_LOCKS = 2, LONGEST_LOCK = 100 * MILLISECOND };
enum { LONGEST_POLL = 50 * MILLISECOND };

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

// A sleep that no work follows only sets the thread's pace. It returns whether there was work.
static int note_end(struct spell* s, int64_t at) {
  int has_worked = !(s->flags & (AFTER_SLEEP | POLLING)) || !is_idle_since_sleep(at);
  if (has_worked) s->end = at;
  return has_worked;
}

// However little a thread does between its sleeps, that is work if it comes back to a queue that is being filled.
// A publisher comes there to fill it too.
void note_taking(word object) {
  if (!self.spell || self.spell->flags & POLLING || is_publisher()) return;
  int giver = gift_at(object, 0).giver;
  if (giver && giver != thread_id()) self.chores.woke = 0;
}

static void note_waking(const struct spell* s, const struct record* sleep) {
  learn_chores(sleep);
  if (s && self.queue && gift_at(self.queue, sleep->end).at > s->start) note_taking(self.queue);
}

static void end_spell_with_thread(void* unused) {
  struct spell* s = own_spell();
  if (!s) return;
  note_leaving();
  // One that is cancelled ends in its wait.
  if (phase_of(s) != SPELL_PAUSED) note_end(s, now());
  s->aside = 0;
  s->flags |= LAST;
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

static void begin_spell(int64_t start, uint32_t site, struct gift gift, int flags) {
  struct process* p = process_file();
  struct spell* s = p && has_spell_key ? claim_spell(p) : NULL;
  if (!s) return;
  *s = (struct spell){.thread = thread_id(), .giver = gift.giver, .given_at = gift.at, .site = site, .flags = flags};
  s->start = s->end = start;
  s->chores = self.chores.length;
  set_phase(s, SPELL_BUSY);
  self.spell = s;
  self.spell_generation = LOAD(generation);
  self.waits_aside = gift.giver ? 0 : self.waits_aside + 1;
  pthread_setspecific(spell_key, s);
}

// A thread that polls has one spell for all the times that it finds nothing.
static void poll_again(struct spell* s, const struct record* sleep) {
  if (s && s->flags & POLLING) {
    s->given_at = sleep->start;
    s->start = s->end = sleep->end;
    s->chores = self.chores.length;
    set_phase(s, SPELL_BUSY);
    return;
  }
  if (s) end_spell(SPELL_ENDED);
  begin_spell(sleep->end, sleep->stream, (struct gift){thread_id(), sleep->start}, POLLING);
}

int may_be_for_input(const struct record* wait, enum python_wait python) {
  if (wait->on == ON_SIGNAL) return python != GLOBAL_LOCK;
  return wait->on == ON_SLEEP || wait->on == ON_READ || wait->on == ON_JOIN;
}

void spell_before_wait(const struct record* wait, enum python_wait python) {
  self.found_nothing = is_idle_since_sleep(wait->start);
  struct spell* s = own_spell();
  if (!s) return;
  if (!may_be_for_input(wait, python)) {
    if (phase_of(s) == SPELL_BUSY) set_phase(s, SPELL_HELD);
    return;
  }
  int has_worked = note_end(s, wait->start);
  int may_go_on = self.waits_aside < MOST_WAITS_ASIDE && (has_worked || wait->on != ON_SLEEP);
  uint32_t site = python == LOCK ? SITE_OF_LOCKS : wait->stream;
  s->aside = may_go_on ? site : 0;
  s->flags = (s->flags & (AFTER_SLEEP | POLLING)) | (wait->flags & REPLY) | (wait->on == ON_SLEEP ? SLEEPING : 0);
  set_phase(s, SPELL_PAUSED);
}

// After a poll, it is a read that finds the giver. The spell is then of the site where the thread really waited.
static uint32_t site_of_input(const struct record* wait, int polled) {
  int follows_poll = wait->on == ON_READ && self.poll_site && (wait->flags & IMMEDIATE || !polled);
  uint32_t site = follows_poll ? self.poll_site : wait->stream;
  if (!(wait->flags & IMMEDIATE)) self.poll_site = polled ? site : 0;
  return site;
}

void spell_after_wait(const struct record* wait, enum python_wait python, int polled, struct gift gift) {
  struct spell* s = own_spell();
  if (!may_be_for_input(wait, python)) {
    if (python == GLOBAL_LOCK && self.chores.woke) self.chores.woke += wait->end - wait->start;
    if (s && (phase_of(s) == SPELL_HELD || wait->on == ON_DISK)) set_phase(s, SPELL_BUSY);
    return;
  }
  uint32_t site = site_of_input(wait, polled);
  // A semaphore that was free may have been so for long, as one that counts buffers is. A thread that had ended may
  // only be cleared away, unless it is the latest.
  int is_fresh = wait->on == ON_READ || (wait->on == ON_JOIN && wait->object == self.latest_child);
  if (python == LOCK || (wait->flags & IMMEDIATE && !is_fresh)) gift.giver = 0;
  int was_brief = wait->flags & IMMEDIATE || (python == LOCK && wait->end - wait->start < LONGEST_LOCK);
  int slept = wait->on == ON_SLEEP && !was_brief;
  if (gift.giver) self.queue = wait->on == ON_SIGNAL ? wait->object : 0;
  int gave_up = wait->flags & TIMED_OUT && !was_brief;
  // A thread that is started as a timer sleeps in this way.
  int is_timer = gave_up && s && !s->site;
  if (is_timer) s->flags |= SLEEPING;
  slept |= is_timer;
  if (gift.giver) forget_chores();
  int has_paused = slept || gave_up;
  if (has_paused) note_waking(s, wait);
  // A poller may sleep for long over what it has found, as when it waits for a device.
  int is_poll = wait->end - wait->start < LONGEST_POLL || (s && s->flags & POLLING);
  if (has_paused && self.found_nothing && is_poll) {
    poll_again(s, wait);
    return;
  }
  // A poll that turns out to have brought a new input was no wait for more of the last.
  int was_only_poll = s && was_brief && gift.giver && !s->giver && wait->start - s->start < SHORTEST_WORK;
  if (was_only_poll) s->end = s->start;
  int is_same_input = s && was_brief && !was_only_poll;
  int slept_again = s && slept && s->flags & AFTER_SLEEP && s->aside;
  if (is_same_input || slept_again) {
    set_phase(s, SPELL_BUSY);
    return;
  }
  if (s && s->aside && python == MAYBE_A_LOCK && gift.giver != s->giver) s->aside = SITE_OF_LOCKS;
  if (s && wait->flags & TIMED_OUT && !is_timer) s->aside = 0;
  int may_go_on = s && s->aside;
  if (s) end_spell(SPELL_ENDED);
  if (gift.giver || may_go_on) begin_spell(wait->end, site, gift, slept ? AFTER_SLEEP : 0);
  else if (wait->flags & ANONYMOUS) begin_spell(wait->end, site, (struct gift){thread_id(), wait->end}, POLLING);
}

// What a thread does in a callback of ROS 2 or the driver, or around work on the GPU, is in frames already.
RARE void leave_spell_to_frames(void) {
  self.vigil.from = 0;
  if (own_spell()) end_spell(SPELL_FRAMED);
}

void begin_life(struct gift gift) { begin_spell(now(), 0, gift, 0); }

void tell_stretch(int thread, int kind, int64_t from, int64_t to) {
  struct process* p = process_file();
  struct spell* s = p ? claim_spell(p) : NULL;
  if (!s) return;
  *s = (struct spell){.thread = thread, .flags = kind, .given_at = from, .start = from, .end = to};
  set_phase(s, SPELL_ENDED);
}
