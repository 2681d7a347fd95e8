// Gives each thread a ring at its first call. When the thread ends, the ring goes to the next one.
#include "standin.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CLAIM_INTERVAL = 50 * MILLISECOND };

__thread struct self self __attribute__((tls_model("initial-exec")));

static struct thread* pool[MOST_RINGS];
static int pool_size;
static pthread_key_t exit_key;
static int has_exit_key;

int thread_id(void) {
  if (SELDOM(!self.tid)) self.tid = syscall(SYS_gettid);
  return self.tid;
}

static void end_thread(void* thread) {
  struct thread* t = thread;
  // The destructors of other keys may still call the driver, so wait one round.
  if (!t->exit_rounds++ && !pthread_setspecific(exit_key, t)) return;
  set_inside(1);
  note_leaving();
  self.thread = NULL;
  abandon_brackets(t);
  learn_from_idling(t);
  hide_wait(t);
  if (is_recording()) {
    struct record r;
    begin_instant(t, &r, EXIT);
    tell_loss(t);
    append(t, &r);  // room is always kept for this
  }
  publish(t);
  STORE(t->taken, 0);
  leave();
}

// The forking thread may be within a call, so its ring stays as memory that nobody reads.
void forget_parents_threads(void) {
  for (int i = 0; i < MOST_RINGS && i < pool_size; i++) {
    struct thread* t = pool[i];
    pool[i] = NULL;
    if (!t || !t->ring) continue;
    if (t == self.thread)
      mmap(t->ring, sizeof *t->ring, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    else munmap(t->ring, sizeof *t->ring);
  }
  pool_size = 0;
  if (self.thread) pthread_setspecific(exit_key, NULL);
  self = (struct self){.inside = self.inside};
}

void unlock_rings(void) {
  for (int i = 0; i < MOST_RINGS && i < LOAD(pool_size); i++) {
    struct thread* t = LOAD(pool[i]);
    if (!t) continue;
    munlock(t->ring, sizeof *t->ring);
    munlock(t, sizeof *t);
  }
}

static int renew_ring(struct thread* t) {
  if (t->ring) munmap(t->ring, sizeof *t->ring);
  memset(t, 0, offsetof(struct thread, taken));  // page faults would otherwise come within calls
  return make_ring(t);
}

static struct thread* take_from_pool(int most_unread) {
  for (int i = 0; i < MOST_RINGS && i < LOAD(pool_size); i++) {
    struct thread* t = LOAD(pool[i]);
    if (!t || LOAD(t->taken) || !SWAP_IF(t->taken, 0, 1)) continue;
    int is_current = t->generation == LOAD(generation);
    if (is_current ? unread(t) <= most_unread : renew_ring(t)) return t;
    STORE(t->taken, 0);
  }
  return NULL;
}

static struct thread* add_to_pool(void) {
  struct thread* t = LOAD(pool_size) < MOST_RINGS ? map_unlocked(-1, sizeof *t) : MAP_FAILED;
  if (t == MAP_FAILED) return NULL;
  if (!renew_ring(t)) {
    munmap(t, sizeof *t);
    return NULL;
  }
  t->taken = 1;
  int index = ADD(pool_size, 1) - 1;
  if (index < MOST_RINGS) STORE(pool[index], t);
  return t;
}

// The waits that the thread has kept follow its birth. To a recorder, no thread is older than their meeting.
static void tell_birth(struct thread* t, int64_t arrival, int64_t cpu) {
  uint32_t first = self.early_count > EARLY_WAITS ? self.early_count - EARLY_WAITS : 0;
  while (first < self.early_count && self.early[first % EARLY_WAITS].start < meeting.began) first++;
  int64_t born = arrival - cpu - self.blocked;
  if (first < self.early_count && self.early[first % EARLY_WAITS].start < born)
    born = self.early[first % EARLY_WAITS].start;
  if (born < meeting.began) born = meeting.began;
  char name[17] = "";
  prctl(PR_GET_NAME, name);
  struct record r;
  start_record(&r, born, BIRTH, 0);
  r.end = r.amount = born;
  r.object = thread_id();
  r.name = text_slot(t, key_of_text(name), name);
  append(t, &r);
  tell_kept_streams(t, born);
  for (uint32_t i = first; i < self.early_count; i++) append(t, &self.early[i % EARLY_WAITS]);
  self.early_count = 0;
  publish(t);
}

static void exiting(int code, void* unused) { note_exit(code); }

static void set_up_process(void) {
  has_exit_key = !pthread_key_create(&exit_key, end_thread);
  on_exit(exiting, NULL);
}

static void leave_earlier_ring(void) {
  struct thread* t = self.thread;
  self.thread = NULL;
  if (has_exit_key) pthread_setspecific(exit_key, NULL);
  abandon_brackets(t);
  STORE(t->taken, 0);
}

static void claim_ring(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  int64_t arrival = now();
  if (self.thread) leave_earlier_ring();
  if (arrival < self.next_claim) return;
  int64_t cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
  pthread_once(&once, set_up_process);
  STORE(follows_waits, 1);
  struct thread* t = take_from_pool(CAPACITY / 2);
  if (!t) t = add_to_pool();
  if (!t) t = take_from_pool(CAPACITY - 4 * MOST_RECORDS_A_CALL);
  if (!t) {
    self.next_claim = arrival + CLAIM_INTERVAL;
    return;
  }
  memset(t, 0, offsetof(struct thread, ring));
  t->error = &errno;
  if (has_exit_key) pthread_setspecific(exit_key, t);
  tell_birth(t, arrival, cpu);
  self.thread = t;
}

static RARE void set_up_thread(void) {
  struct shelter shelter = take_shelter();
  claim_ring();
  leave_shelter(shelter);
  if (self.thread) return;
  count_lost_call();
  leave();
}

// Returns NULL for a call that is not to be recorded, such as one within another. Otherwise leave must follow.
struct thread* enter(void) {
  if (SELDOM(self.inside || !is_recording())) return NULL;
  set_inside(1);
  if (SELDOM(!has_ring())) set_up_thread();
  return self.thread;
}

void leave(void) { set_inside(0); }
