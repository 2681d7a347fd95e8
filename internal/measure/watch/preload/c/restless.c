// Keeps a list of the program's threads, to find those that are busy, and are hardly ever seen to wait for input. Such
// a thread spins, or waits where no wrapper sees it. It may make no call at all, so threads with GPU work look at it.
#include "standin.h"

#include <link.h>

enum { MOST_THREADS = 1024, ROLL_CALL_INTERVAL = 100 * MILLISECOND };
// A restless thread waits for under a tenth of the time, and computes for over a fiftieth.
enum { WAITS_ONE_IN = 10, COMPUTES_ONE_IN = 50 };
enum { VACANT, UNBORN, ALIVE };
enum { UNKNOWN_AUTHOR, PROGRAM, LIBRARY };

static struct member {
  int state, tid;
  clockid_t clock;
  void* (*function)(void*);  // or NULL for the first thread
  void* argument;
  struct gift gift;
  // Its thread writes these, in ticks. The lowest bit of `rest` says that it waits now, so the time must be added.
  uint32_t rested, rest;
  // These belong to the roll call. It has not been seen to rest since `awake_from`, unless that is zero.
  uint8_t author, is_restless;
  uint32_t rest_before;
  int64_t called_at, awake_from, cpu_before;
} members[MOST_THREADS];

static NEAR int64_t next_roll_call;
static int member_count, roll_is_being_called, has_member_key;
static pthread_key_t member_key;

// A tick is about half a microsecond. They are even, and wrap after half an hour.
static uint32_t ticks(int64_t time) { return time >> 10 << 1; }

int is_rest(const struct record* wait, enum python_wait python) {
  return may_be_for_input(wait, python) && !(wait->flags & IMMEDIATE);
}

void begin_rest(const struct record* wait, enum python_wait python) {
  struct member* m = self.member;
  if (m && is_rest(wait, python)) STORE(m->rest, (m->rested - ticks(wait->start)) | 1);
}

void end_rest(const struct record* wait, enum python_wait python) {
  struct member* m = self.member;
  if (!m) return;
  if (is_rest(wait, python)) m->rested += ticks(wait->end) - ticks(wait->start);
  STORE(m->rest, m->rested);
}

int is_restless(void) { return self.member && LOAD(self.member->is_restless); }

// These libraries start a thread for any code of the program's.
static const char* const starters[] = {
    "_ZNSt6thread4joinEv", "_ZN5boost6thread6detachEv", "_ZN7QThread4execEv", "PyEval_SaveThread"};

static int find_author(struct dl_phdr_info* object, size_t size, void* function) {
  struct code code = {0};
  note_code(&code, object);
  if (!holds(&code, function)) return UNKNOWN_AUTHOR;
  for (size_t i = 0; i < sizeof starters / sizeof *starters; i++)
    if (has_symbol(object, starters[i])) return PROGRAM;
  return object->dlpi_name[0] ? LIBRARY : PROGRAM;
}

// The pools of libraries such as OpenMP and OpenBLAS spin too, but do their work within the call that needs it.
static int is_programs_own(struct member* m) {
  if (!m->author) STORE(m->author, m->function ? dl_iterate_phdr(find_author, m->function) : PROGRAM);
  return m->author == PROGRAM;
}

// It is not known to be until a roll call has found it.
int is_programs_thread(void) { return self.member && LOAD(self.member->author) == PROGRAM; }

static int has_been_restless(struct member* m, int64_t at) {
  uint32_t rest = LOAD(m->rest);
  if (rest & 1) rest += ticks(at) - 1;
  int32_t rested = rest - m->rest_before;
  m->rest_before = rest;
  int has_rested = m->called_at && rested > (int64_t)ticks(at - m->called_at) / WAITS_ONE_IN;
  if (!is_programs_own(m) || has_rested) {
    m->awake_from = 0;
    return 0;
  }
  int64_t cpu = read_clock(m->clock);
  if (!m->awake_from) {
    m->awake_from = at;
    m->cpu_before = cpu;
  }
  return cpu - m->cpu_before > (at - m->awake_from) / COMPUTES_ONE_IN;
}

static RARE void call_roll_now(int64_t at) {
  if (!SWAP_IF(roll_is_being_called, 0, 1)) return;
  next_roll_call = at + ROLL_CALL_INTERVAL;
  int saved_errno = errno;
  for (struct member* m = members; m < members + LOAD(member_count); m++) {
    if (LOAD(m->state) != ALIVE) continue;
    STORE(m->is_restless, has_been_restless(m, at));
    if (m->is_restless) tell_stretch(m->tid, RESTLESS, m->called_at, at);
    m->called_at = at;
  }
  errno = saved_errno;
  STORE(roll_is_being_called, 0);
}

// Without the driver there are no results of the GPU, and the waits of a ROS 2 node's middleware are not followed.
void call_roll(int64_t at) {
  if (SELDOM(at >= next_roll_call) && has_driver()) call_roll_now(at);
}

// It takes the first free place, so that few pages are ever touched.
static struct member* claim_member(void) {
  for (int i = 0; i < MOST_THREADS && has_member_key; i++) {
    if (LOAD(members[i].state) != VACANT || !SWAP_IF(members[i].state, VACANT, UNBORN)) continue;
    members[i] = (struct member){.state = UNBORN};
    for (int count = LOAD(member_count); count <= i; count = LOAD(member_count)) SWAP_IF(member_count, count, i + 1);
    return &members[i];
  }
  return NULL;
}

static void join_members(struct member* m) {
  m->tid = thread_id();
  pthread_getcpuclockid(pthread_self(), &m->clock);
  pthread_setspecific(member_key, m);
  self.member = m;
  STORE(m->state, ALIVE);
}

static void leave_members(void* member) {
  self.member = NULL;
  STORE(((struct member*)member)->state, VACANT);
}

// This is for a process's only thread.
void start_members(void) {
  if (!has_member_key) has_member_key = !pthread_key_create(&member_key, leave_members);
  memset(members, 0, member_count * sizeof *members);
  member_count = roll_is_being_called = 0;
  struct member* first = claim_member();
  if (first) join_members(first);
}

static RARE void* greet(struct member* m) {
  set_inside(1);
  join_members(m);
  expect_life_lock();
  if (m->gift.giver) begin_life(m->gift);
  leave();
  // A checker of leaks would take this for a reference.
  void* argument = m->argument;
  m->argument = NULL;
  return argument;
}

// This ends in a jump, so that the thread's stack is as deep as it would have been, and its waits have the same sites.
static void* run_member(void* member) {
  void* (*function)(void*) = ((struct member*)member)->function;
  return function(greet(member));
}

RARE int start_thread(libc_function create, word thread, word attributes, word function, word argument) {
  struct member* m = claim_member();
  if (!m) {
    if (LOAD(follows_waits)) count_lost_call();
    return create(thread, attributes, function, argument);
  }
  m->function = (void* (*)(void*))function;
  m->argument = (void*)argument;
  // A thread may be started for one result.
  if (may_hold_result() && is_recording()) m->gift = (struct gift){thread_id(), now()};
  begin_vigil();
  int error = create(thread, attributes, run_member, m);
  if (error) STORE(m->state, VACANT);
  else self.latest_child = *(word*)thread;
  return error;
}
