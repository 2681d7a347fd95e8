// The stand-in is preloaded into the watched program. It exports the driver's timed functions, the C library's
// waits, and dlsym. The loader finds the driver as usual, so a process that does not use CUDA never loads it.
#pragma once
#define _GNU_SOURCE
// Some compilers set these by default. They would put other functions and structures behind the wrapped names.
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#undef _TIME_BITS
#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "shared.h"

#if defined __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#elif defined __aarch64__
#define FIRST_GLIBC "GLIBC_2.17"
#else
#define FIRST_GLIBC "GLIBC_2.4"
#endif

#define EXPORT __attribute__((visibility("default")))
// Between two calls, a framework such as PyTorch pushes the stand-in out of the caches and the branch
// predictor. A call then costs by the lines that it touches and the jumps that it takes, so the usual
// path is made one straight run of code, with all that is rare set apart.
#define STRAIGHT __attribute__((flatten))
#define RARE __attribute__((noinline))
#define NEAR __attribute__((section(".data")))  // keeps a variable away from the large tables
// A wrapper has another name in C, so that the declarations in the headers do not matter.
#define AS(name, declaration) EXPORT declaration __asm__(#name); declaration
#define SELDOM(condition) __builtin_expect(!!(condition), 0)

#define LOAD(x) __atomic_load_n(&(x), __ATOMIC_ACQUIRE)
#define STORE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELEASE)
#define ADD(x, n) __sync_add_and_fetch(&(x), n)
#define SWAP_IF(x, old, value) __sync_bool_compare_and_swap(&(x), old, value)

// Every argument of a wrapped function travels in one integer register or stack word.
typedef uintptr_t word;
enum { MOST_ARGUMENTS = 11 };
typedef int (*function)(word, word, word, word, word, word, word, word, word, word, word);

// Arguments are numbered from 1. a[0] is zero, and stands for one that a function lacks.
static inline int forward(function f, const word* a) {
  return f(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

enum { ERROR_INVALID_VALUE = 1, ERROR_NOT_FOUND = 500, ERROR_NOT_READY = 600 };
enum { STREAM_LEGACY = 1, STREAM_PER_THREAD = 2 };
enum { MICROSECOND = 1000, MILLISECOND = 1000000, SECOND = 1000000000 };

static inline int64_t read_clock(clockid_t clock) {
  struct timespec t = {0, 0};
  clock_gettime(clock, &t);
  return (int64_t)t.tv_sec * SECOND + t.tv_nsec;
}
static inline int64_t now(void) { return read_clock(CLOCK_MONOTONIC); }

// Fibonacci hashing, for the tables of names and pointers.
static inline uint32_t scatter(uint64_t key) { return key * 0x9e3779b97f4a7c15u >> 40; }
static inline uint32_t mix(uint64_t key) { return (key ^ key >> 32) * 0x9e3779b97f4a7c15u >> 32; }

// entries.c: the wrapped functions.

// Kinds of function that are followed, but not recorded.
enum {
  PROC_ADDRESS = EXIT + 1, BEGIN_CAPTURE, END_CAPTURE, GET_KERNEL, GET_KERNELS_FUNCTION, SWITCH_CONTEXT, UNLOAD,
  TEAR_DOWN
};
// Where a function keeps what its plain arguments do not tell.
enum {
  PLAIN, UNIFIED, LAUNCH_CONFIG, LAUNCH_LIST, COPY_2D, COPY_3D, BATCH, BATCH_3D, ONE_OF_BATCH_3D, RANGES, OF_CONTEXT,
  STREAM_CALLBACK, STREAM_IN_THIRD
};

struct entry {
  const char* name;
  function wrappers[2];  // the exported one, and a spare for another address of the same function
  uint8_t kind;
  uint16_t flags;
  uint8_t shape;
  uint8_t stream, object, size, rows, host;  // numbers of arguments
  uint8_t unit_shift;                        // from elements to bytes
  uint8_t per_thread;                        // stream 0 means the thread's own
  uint8_t narrow;                            // from before CUDA 3.2, with sizes of 32 bits
  uint16_t since;                            // the version from which it replaces an older variant
};
enum { MOST_ENTRIES = 300 };
extern const struct entry entries[];
extern const int entry_count;

// intercept.c. A wrapper's number is twice its entry's, plus one for the spare.
int intercept(int wrapper, const word* a);

// driver.c. Any of these may be missing.
extern struct driver {
  int (*cuPointerGetAttributes)(unsigned, int*, void**, word);
  int (*cuMemHostGetFlags)(unsigned*, word);
  int (*cuFuncGetName)(const char**, word);
  int (*cuKernelGetName)(const char**, word);
  int (*cuStreamIsCapturing)(word, int*);
  int (*cuCtxGetCurrent)(word*);
  int (*cuDriverGetVersion)(int*);
  int (*cuStreamCreate)(word*, unsigned);
  int (*cuStreamDestroy_v2)(word);
  int (*cuEventQuery)(word);
  int (*cuEventCreate)(word*, unsigned);
  int (*cuEventRecord)(word, word);
  int (*cuEventElapsedTime)(float*, word, word);
  int (*cuEventDestroy_v2)(word);
} driver;
typedef void* (*dlsym_function)(void*, const char*);
dlsym_function libc_dlsym(void);
struct code { word start, size; };
struct dl_phdr_info;
static inline int holds(const struct code* c, const void* address) {
  return (word)address - LOAD(c->start) < LOAD(c->size);
}
void note_code(struct code* c, const struct dl_phdr_info* object);
void notice_driver(void);
int has_driver(void);
int is_in_driver(const void* address);
word current_context(void);
void* drivers_export(int entry);
function target_of(int wrapper);
void* wrap(int entry, void* address);

// proc_address.c
int get_proc_address(function f, const word* a);

// describe.c
struct thread;
word stream_of(const struct entry* e, const word* a);
void forget_memory_types(void);
void describe(struct thread* t, struct record* r, const struct entry* e, const word* a);

// capture.c
int is_captured(word stream);
int any_capture(void);
int begin_capture(function f, const word* a);
int end_capture(function f, const word* a, word stream);

// callback.c
uint32_t new_ticket(void);
int forward_host_function(const struct entry* e, function f, const word* a, struct record* r);

// next.c
struct link_map;
word value_of(const struct link_map* object, int tag);
const void* table_of(const struct link_map* object, int tag);
int has_symbol(const struct dl_phdr_info* loaded, const char* name);
const struct link_map* own_object(void);
void* find_next(const char* name);
void* find_own(const char* name);

// dlsym.c
int entry_named(const char* name);  // or -1
void* find_near(const void* caller, const char* name);

// libc.c
typedef word (*libc_function)(word, ...);
static inline word call_libc(libc_function f, const word* a) { return f(a[1], a[2], a[3], a[4], a[5], a[6]); }
// What a function waits on.
enum {
  ADDRESS, CONDITION, BARRIER, FUTEX,  // these are at an address
  DESCRIPTOR, ANY_FILE, SEND_TO, SEND_MESSAGE, IOCTL, POLL, SELECT, EPOLL, CLOCK_SLEEP, CHILD, CHILD_INFO
};
// How it takes its timeout.
enum { TIMESPEC, TIMEVAL, SECONDS, MILLISECONDS, MICROSECONDS };
struct waiter {
  const char* name;
  uint8_t on, shape;
  uint8_t timeout, status;  // numbers of arguments
  uint8_t unit;
  uint8_t attempt;  // how to take its lock without waiting
};
extern const struct waiter waiters[];
extern const int waiter_count;
extern int follows_waits;  // the process has loaded the driver, or has a ring

// block.c
word follow_wait(int id, libc_function f, const word* a, const void* caller);

// wake.c. The results are ids of threads, or zero.
struct gift { int giver; int64_t at; };  // a signal, a write or a birth, which may have come with a result
int may_hold_result(void);
enum waking { YIELDING, UNLOCKING, GIVING };
void note_wake(word object, enum waking how);
void note_leaving(void);
struct gift gift_at(word key, int64_t woke);
void note_write(int descriptor, const void* destination, size_t size);
void note_socket_pair(const int* ends);
int waker_of(word object);
int origin_of_signal(word object);
int origin_of_input(int descriptor, int64_t woke, struct gift* gift);

// python.c
enum python_wait { NOT_A_LOCK, MAYBE_A_LOCK, LOCK, GLOBAL_LOCK };
void notice_python(void);
int is_in_python(const void* address);
void expect_life_lock(void);
void note_attempt(word semaphore, int result);
int note_release(word semaphore);
word queue_of(word object, enum python_wait python);
enum python_wait python_wait(const struct waiter* w, word object, const void* caller);

// spell.c
void set_up_spells(void);
int may_be_for_input(const struct record* wait, enum python_wait python);
void spell_before_wait(const struct record* wait, enum python_wait python);
void spell_after_wait(const struct record* wait, enum python_wait python, int polled, struct gift gift);
void note_taking(word object);
void leave_spell_to_frames(void);
void begin_life(struct gift gift);
void tell_stretch(int thread, int kind, int64_t from, int64_t to);

// chores.c
enum { SHORTEST_WORK = 250 * MICROSECOND };
struct chores {
  int64_t woke;          // from its last sleep, or zero once it is known to have worked
  int32_t length, most;  // the most is zero until it has been seen idle
  uint8_t gave, givings, sleeps;
};
void note_giving(void);
void forget_chores(void);
int is_publisher(void);
int is_idle_since_sleep(int64_t at);
void learn_chores(const struct record* sleep);

// vigil.c
struct vigil {
  int64_t from;       // or zero if it keeps none
  int64_t held, cpu;  // the time in waits that are seen, and the CPU time when the last was told
};
void begin_vigil(void);
void vigil_before_wait(const struct record* wait, enum python_wait python);
void vigil_after_wait(const struct record* wait, enum python_wait python);

// restless.c
void start_members(void);
int is_programs_thread(void);
int is_rest(const struct record* wait, enum python_wait python);
void begin_rest(const struct record* wait, enum python_wait python);
void end_rest(const struct record* wait, enum python_wait python);
int is_restless(void);
void call_roll(int64_t at);
int start_thread(libc_function create, word thread, word attributes, word function, word argument);

// control.c
enum { LONGEST_PATH = 512, PAGE = 4096 };
extern struct control* control;  // it is there once is_recording has said yes
extern int recording;
extern uint32_t generation;  // counts the recorders that the process has come to
// This changes only while making_files is held.
extern struct meeting {
  char directory[LONGEST_PATH];
  int is_agents;
  struct family* family;  // or NULL
  int64_t began, seen_at;
  int64_t unrecorded_since;  // zero if the recorder was there before the first call
} meeting;
// Names are kept whenever the stand-in is switched on, since a recorder may come later.
int is_switched_on(void);
int is_recording(void);
// This is is_recording for the beginning of one of the program's calls. It may look for a recorder first.
int is_awake(void);
// In a shelter, the stand-in can use the C library without the program or the recording noticing.
struct shelter { int error, inside, cancel_state; };
struct shelter take_shelter(void);
void leave_shelter(struct shelter shelter);

// handover.c
struct draft {
  int line, file;
  void* memory;
  size_t size;
};
void* map_unlocked(int file, size_t size);
int connect_in(int directory, uint64_t id);
int hand_over(int line, uint64_t process, int kind, int file);
int begin_file(struct draft* d, size_t size);
int finish_file(struct draft* d, uint64_t process, int kind);
void discard(struct draft* d);

// streams.c. It takes the arguments of a call that has made a stream, and returns its flags.
int keep_stream(const word* a);
void tell_kept_streams(struct thread* t, int64_t at);

// process.c
// This is held while a file is made or the recorder changes, so that no child inherits either half done.
extern pthread_mutex_t making_files;
extern struct troubles troubles;
void tell_troubles(void);
void note_unwatched(const char* name);
uint32_t pid_namespace(void);
int make_ring(struct thread* t);
struct process* process_file(void);  // or NULL
void give_up_process_file(void);
void count_lost_call(void);
int owns_its_rings(void);
int follow_forks(void);
void note_driver_version(void);
void note_exit(int code);
void report_fate(int pid, uint32_t fate);

// ros.h has the rest of this.
extern int ros_dialect;  // zero unless the process has made a node, on a distribution that can be followed
// Entities are given by their ids.
struct ros_thread {
  uint32_t generation;  // of the next three
  // The callback, the call that began it, and the generation that was told of it.
  struct running { uint8_t style; uint32_t told; word object, stack; } running;
  struct input { uint32_t entity, in_process; int64_t key, at; } input;     // of the callback that is about to run
  struct sending { uint32_t publisher, delivered; int64_t since, stamp; } sending;  // within the process
  int64_t source_time;                 // of the latest publish, if the middleware tells it
  uint32_t python_node, subscription;  // what the thread is making
  word guard;                          // the guard condition that it made last
  uint8_t has_waited;
};

// thread.c
enum { BRACKETS = 1024, DOMAINS = 16, KNOWN_POINTERS = 64, TRACKS = 8, RUN_SITES = 8, EARLY_WAITS = 4 };
enum { HELD_SEMAPHORES = 8 };
// The fields that a launch touches lie together, around `ring`.
struct thread {
  // These begin anew with each thread.
  int exit_rounds;
  struct { const void* domain; uint16_t depth; } nests[DOMAINS];  // see nvtx.c
  uint32_t run_sites[RUN_SITES], run_end;                         // see block.c
  int run_length;
  struct gap { int64_t since, off_cpu; uint8_t unknown, slept, preempted, faulted; } gap;  // see cpu.c
  long sleeps, faults;
  struct track {  // see predict.c
    word stream, event, follower;
    uint32_t call, before, key, place, ends[2];
    uint16_t repeats;
    uint8_t state, predicted;
  } tracks[TRACKS];
  int64_t last_end, anchor, anchor_cpu, maybe_asleep;  // see cpu.c
  int* error;  // its errno, which is otherwise a call into the C library away
  word context;
  uint8_t knows_context, track;
  uint8_t has_work;  // it has given the GPU work, or learnt of the end of some
  uint8_t polling;  // the last record is a poll that found its work not done
  uint8_t polls;    // how many such records there are in a row

  // These stay with the ring.
  struct ring* ring;    // or NULL
  uint32_t generation;  // of the ring's recorder
  uint32_t written, read;
  uint32_t first_awaited, end_awaited;  // see device.c
  word told_context;
  uint32_t dropped, told_dropped, waits;
  int64_t next_sample;        // see stamp.c
  uint32_t skipped_stamps;    // since the last
  uint64_t keys[NAME_SLOTS];  // of what each name slot holds
  struct { uint32_t position, bracket; } awaited[BRACKETS];
  struct known_pointer { word pointer; uint32_t generation, type; } pointers[KNOWN_POINTERS];  // see describe.c
  uint32_t endpoints[MOST_ENTITIES];  // the ids of those that the ring has been told of

  int taken;
};
extern __thread struct self {
  struct thread* thread;  // NULL while it has no ring
  struct spell* spell;    // or NULL
  int inside;             // the stand-in or the driver is running, so calls are not the program's
  int calls_to_clock;     // see control.c
  uint32_t clock_read;
  struct chores chores;
  struct vigil vigil;
  int tid, forking;
  uint64_t asked;  // one more than the descriptor to which it wrote last, until it reads from there
  int origin;      // of its latest input
  uint8_t in_wait;            // see block.c
  uint8_t passed_on, polled;  // it has signalled or written since then; its last poll found input
  int64_t next_claim;
  struct member* member;  // or NULL
  int64_t due_sleep_end;  // this and the next are for block.c
  uint32_t due_sleeps;
  // These are for spell.c and python.c.
  uint32_t spell_generation, poll_site, waits_aside, found_nothing;
  word queue, refused, held[HELD_SEMAPHORES], latest_held, life_lock, guard, guarded;
  word latest_child;  // the thread that it started last
  // These are of the time before it had a ring.
  int64_t blocked;
  uint32_t early_count;
  struct record early[EARLY_WAITS];
  struct ros_thread ros;
} self __attribute__((tls_model("initial-exec")));
// A signal handler must find this set for as long as anything of the thread's is half written.
static inline void set_inside(int inside) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  self.inside = inside;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
// While dormant, this is all that most calls cost. Now and then it says no, so that is_awake gets its turn.
static inline int may_pass_by(void) { return !LOAD(recording) && --self.calls_to_clock >= 0; }
// A thread's ring may be of an earlier recorder.
static inline int has_ring(void) { return self.thread && self.thread->generation == LOAD(generation); }
struct thread* enter(void);
void leave(void);
int thread_id(void);
void unlock_rings(void);
void forget_parents_threads(void);

// writer.c. A call may be preceded by two names, a context or an endpoint, and a loss.
// A loss and an exit may follow it.
enum { LONGEST_NAME = 175, MOST_RECORDS_A_CALL = 2 * (LONGEST_NAME / TEXT_PART + 1) + 5 };
static inline struct record* record_at(const struct thread* t, uint32_t position) {
  return &t->ring->records[position % CAPACITY];
}
static inline void start_record(struct record* r, int64_t start, int kind, int flags) {
  r->start = start;
  r->amount = r->object = r->stream = r->on = r->held = r->api = r->name = 0;
  r->cpu = r->cpu_before = r->device_ms = -1;
  r->kind = kind;
  r->flags = flags;
}
// What the stand-in did since the start is no part of the call, but the program waited for it.
static inline void restart_record(struct record* r) {
  int64_t start = now();
  int64_t held = r->held + (start - r->start);
  r->held = held < UINT16_MAX ? held : UINT16_MAX;
  r->start = start;
}
// This comes before a call's end is read from the clock, and publish follows.
static inline void begin_writing(struct thread* t) {
  __atomic_store_n(&t->ring->writing, 1, __ATOMIC_RELAXED);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
void begin_instant(struct thread* t, struct record* r, int kind);
int32_t unread(const struct thread* t);
void tell_loss(struct thread* t);
void tell_context(struct thread* t);
void show_wait(struct thread* t, const struct record* r);
void hide_wait(struct thread* t);
int room_or_drop(struct thread* t);
void append(struct thread* t, const struct record* r);
void publish(struct thread* t);

// names.c
struct name {
  uint64_t key;
  struct name* next;
  char text[LONGEST_NAME + 1];
};
uint64_t key_of_text(const char* text);
const struct name* remember(uint64_t key, const char* text);
void name_kernel(word kernel, const char* text);
const char* known_name(uint64_t key);
void forget_sent_kernels(void);
int kernel_slot(struct thread* t, word kernel);
void send_text(struct thread* t, int slot, uint64_t key, const char* text);
int text_slot(struct thread* t, uint64_t key, const char* text);

// cpu.c
void cpu_before_call(struct thread* t, struct record* r);
void cpu_within_call(struct thread* t, struct record* r);
void cpu_before_block(struct thread* t, struct record* r);
void cpu_around_block(struct thread* t, struct record* r, int waited);

// predict.c
enum prediction { NOT_LAST, LAST_BEFORE_WAIT, LAST_BEFORE_IDLING };
enum prediction predict(struct thread* t, const struct record* r);
void learn_from_wait(struct thread* t, const struct record* wait);
void learn_from_joining(struct thread* t, word stream, word event);
void learn_from_idling(struct thread* t);
void expect_new_frame(struct thread* t);

// stamp.c
void stamp(struct thread* t, word stream, enum prediction prediction);
void read_all_stamps(void);
void destroy_stamps(void);
void forget_parents_stamps(void);

// device.c
enum { NO_BRACKET = -1 };
int open_bracket(word stream);
int close_bracket(int bracket, word stream, int ran);
void await_bracket(struct thread* t, int bracket);
void collect_brackets(struct thread* t);
void abandon_brackets(struct thread* t);
int has_timing_events(void);
int begin_event_use(void);
void end_event_use(void);
void pause_events(void);
void resume_events(void);
void destroy_events(void);
void forget_parents_brackets(void);
