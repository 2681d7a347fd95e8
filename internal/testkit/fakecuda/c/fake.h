// A libcuda.so.1 for tests. It runs the real kernels' source on the CPU, and is strict where the
// real driver is: initialization, the current context, symbol versions, handles, the bounds of
// copies, and work that completes later than the call that enqueued it.
#define _GNU_SOURCE
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define API __attribute__((visibility("default"))) int

enum {
  OK = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NOT_INITIALIZED = 3,
  INVALID_DEVICE = 101,
  INVALID_CONTEXT = 201,
  INVALID_PTX = 218,
  UNSUPPORTED_PTX_VERSION = 222,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  NOT_READY = 600,
  CAPTURE_UNSUPPORTED = 900,
  CAPTURE_UNJOINED = 904,
};

// settings.c

// Returns the number after "name=" in the settings file, or the fallback.
double setting(const char* name, double fallback);
// Counts a call, and does what the settings ask of it: returns an error, hangs or crashes.
int inject(const char* call);
// Writes the counts of calls beside the library.
void write_counts(void);
// Returns the least time that a synchronize takes, which a test may change at any moment.
int64_t sync_delay_ns(void);
int64_t now_ns(void);

// context.c

typedef enum { DEVICE_MEMORY, PINNED_MEMORY, MAPPED_MEMORY, STREAM, EVENT, MODULE, GRAPH } Kind;

typedef struct Object {
  Kind kind;
  char* start;
  size_t size;
  struct Object* next;
} Object;

// Checks that the calling thread has a usable context, then injects faults.
int enter(const char* call);
#define ENTER()                   \
  do {                            \
    int status = enter(__func__); \
    if (status) return status;    \
  } while (0)

// Objects belong to the current context, and end with it.
void* create(Kind kind, size_t size);
int destroy(Kind kind, void* start);
int holds(Kind kind, const void* start, size_t size);
Object* objects(void);
unsigned context_flags(void);

// stream.c

typedef struct Stream Stream;

typedef struct Op {
  void (*run)(struct Op*);
  void* to;
  const void* from;
  size_t size, data_size;
  int64_t enqueued;
  struct Op* next;
  uint64_t data[];
} Op;

// Enqueues op, with a private copy of data. It runs once someone waits for it, or after a delay.
int enqueue(Stream* stream, Op op, const void* data, size_t data_size);
void drain(Stream* stream);
void end_stream(Stream* stream);

// graph.c

typedef struct Graph {
  Op *first, *last;
  int unjoined;  // streams that have work which the capturing one has not waited for
  int executable;
} Graph;

void capture(Graph* graph, Op* op);
// Returns the place where a stream keeps the graph that it is capturing into.
Graph** capturing(Stream* stream);
