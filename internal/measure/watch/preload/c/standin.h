// The stand-in is preloaded into the watched program. It exports the driver's timed functions, and
// dlsym. The loader finds the driver as usual, so a process that does not use CUDA never loads it.
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "shared.h"

#define EXPORT __attribute__((visibility("default")))
// Between two calls, a framework such as PyTorch pushes the stand-in out of the caches and the branch
// predictor. A call then costs by the lines that it touches and the jumps that it takes, so the usual
// path is made one straight run of code, with all that is rare set apart.
#define STRAIGHT __attribute__((flatten))
#define RARE __attribute__((noinline))
#define NEAR __attribute__((section(".data")))  // keeps a variable away from the large tables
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
enum { MICROSECOND = 1000, MILLISECOND = 1000000, SECOND = 1000000000 };

static inline int64_t read_clock(clockid_t clock) {
  struct timespec t = {0, 0};
  clock_gettime(clock, &t);
  return (int64_t)t.tv_sec * SECOND + t.tv_nsec;
}
static inline int64_t now(void) { return read_clock(CLOCK_MONOTONIC); }

// Fibonacci hashing, for the tables of names and pointers.
static inline uint32_t scatter(uint64_t key) { return key * 0x9e3779b97f4a7c15u >> 40; }

// entries.c: the wrapped functions.

// Kinds of function that are followed, but not recorded.
enum { PROC_ADDRESS = MARK + 1, BEGIN_CAPTURE, END_CAPTURE, GET_KERNEL, GET_KERNELS_FUNCTION, TEAR_DOWN };
// Where a function keeps what its plain arguments do not tell.
enum { PLAIN, UNIFIED, LAUNCH_CONFIG, LAUNCH_LIST, COPY_2D, COPY_3D, BATCH, BATCH_3D };

struct entry {
  const char* name;
  function wrappers[2];  // the exported one, and a spare for another address of the same function
  uint8_t kind, flags, shape;
  uint8_t stream, object, size, rows, host;  // numbers of arguments
  uint8_t unit_shift;                        // from elements to bytes
  uint8_t per_thread;                        // stream 0 means the thread's own
  uint8_t narrow;                            // from before CUDA 3.2, with sizes of 32 bits
  uint16_t since;                            // the version from which it replaces an older variant
};
enum { MOST_ENTRIES = 255 };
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
  int (*cuEventCreate)(word*, unsigned);
  int (*cuEventRecord)(word, word);
  int (*cuEventElapsedTime)(float*, word, word);
  int (*cuEventDestroy_v2)(word);
} driver;
typedef void* (*dlsym_function)(void*, const char*);
dlsym_function libc_dlsym(void);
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

// thread.c
enum { BRACKETS = 1024, DOMAINS = 16, KNOWN_POINTERS = 64 };
struct thread {
  struct ring* ring;  // NULL while it has none
  int* error;         // its errno, which is otherwise a call into the C library away
  uint32_t written, read, dropped;
  int polling;                          // the last record is a poll that found its work not done
  uint32_t first_awaited, end_awaited;  // see device.c
  int64_t last_end, anchor, anchor_cpu, maybe_asleep;  // see cpu.c

  long sleeps;  // see cpu.c
  int ring_index, exit_rounds;
  int64_t next_claim;
  uint64_t keys[NAME_SLOTS];  // of what each name slot holds
  struct { uint32_t position, bracket; } awaited[BRACKETS];

  struct known_pointer { word pointer; uint32_t generation, type; } pointers[KNOWN_POINTERS];  // see describe.c

  struct { const void* domain; uint16_t depth; } nests[DOMAINS];  // see nvtx.c
};
struct directory* open_directory(void);
struct thread* enter(void);
uint32_t sampling_end(void);
void leave(void);
void stop_if_abandoned(const struct thread* t);
void note_unwatched(const char* name);

// writer.c
static inline struct record* record_at(const struct thread* t, uint32_t position) {
  return &t->ring->records[position % CAPACITY];
}
static inline void start_record(struct record* r, int64_t start, int kind, int flags) {
  r->start = start;
  r->bytes = r->object = r->held = r->api = r->name = 0;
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
int room_or_drop(struct thread* t);
void append(struct thread* t, const struct record* r);
void publish(struct thread* t);

// names.c
enum { LONGEST_NAME = 175 };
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
int api_slot(struct thread* t, int entry);
int kernel_slot(struct thread* t, word kernel);
int text_slot(struct thread* t, uint64_t key, const char* text);

// cpu.c
void cpu_before_call(struct thread* t, struct record* r);
void cpu_within_call(struct thread* t, struct record* r);

// device.c
enum { NO_BRACKET = -1 };
int open_bracket(word stream);
int close_bracket(int bracket, word stream, int ran);
void await_bracket(struct thread* t, int bracket);
void collect_brackets(struct thread* t);
void abandon_brackets(struct thread* t);
void pause_brackets(void);
void resume_brackets(void);
void destroy_brackets(void);
void forget_parents_brackets(void);
