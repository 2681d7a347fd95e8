// A libcuda.so.1 that orders work as the real one does, and does none. It works out when each operation ends, and a
// wait sleeps until then. Streams run side by side. No operation is ever freed, since its programs run for seconds.
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "clock.h"
#include "cuda.h"

enum { LEGACY_HANDLE = 1, PER_THREAD_HANDLE = 2, BYTES_A_NANOSECOND = 10 };

struct operation {
  struct operation* after[2];  // what must end before it starts; either may be NULL
  int64_t submitted, duration;
  int64_t start, end;  // each is zero until it is known, which it is not behind a host function that has yet to return
  int64_t* tell_end;
  void (*function)(void*);
  void* argument;
  struct operation* next_open;
};

struct stream {
  struct operation* last;
  bool blocking;  // it takes turns with the legacy stream
  struct stream* next;
};

struct event {
  struct operation* recorded;
  bool timed;
};

struct pinned {
  char *start, *end;
  struct pinned* next;
};

static struct context { int device; } primary;
static __thread CUcontext current;
static __thread bool in_host_function;

// The lock guards all that follows it, and every operation, stream and event.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t host_function_returned = PTHREAD_COND_INITIALIZER;
static pthread_cond_t host_function_added;
static struct stream legacy;
static struct stream* streams = &legacy;
static struct operation* open_operations;  // those whose end is not known, oldest first
static struct pinned* pinned;

static bool end_is_known(const struct operation* o) { return !o || o->end; }

static int64_t end_of(const struct operation* o) { return o ? o->end : 0; }

// One pass is enough, since an operation follows only older ones.
static void schedule(void) {
  for (struct operation** link = &open_operations; *link;) {
    struct operation* o = *link;
    if (!o->start && end_is_known(o->after[0]) && end_is_known(o->after[1])) {
      o->start = later(o->submitted, later(end_of(o->after[0]), end_of(o->after[1])));
      if (!o->function) o->end = o->start + o->duration;
      if (o->tell_end) *o->tell_end = o->end;
    }
    if (o->end) *link = o->next_open;
    else link = &o->next_open;
  }
}

static struct operation* add(struct operation wanted) {
  struct operation* o = malloc(sizeof *o);
  *o = wanted;
  o->submitted = now();
  struct operation** link = &open_operations;
  while (*link) link = &(*link)->next_open;
  *link = o;
  schedule();
  return o;
}

// Returns something that ends when both have.
static struct operation* both(struct operation* a, struct operation* b) {
  if (!a || !b) return a ? a : b;
  if (a->end && b->end) return a->end > b->end ? a : b;
  return add((struct operation){.after = {a, b}});
}

static struct stream* new_stream(bool blocking) {
  struct stream* s = malloc(sizeof *s);
  *s = (struct stream){.blocking = blocking, .next = streams};
  streams = s;
  return s;
}

static struct stream* stream_of(CUstream handle) {
  static __thread struct stream* own;
  if ((uintptr_t)handle <= LEGACY_HANDLE) return &legacy;
  if ((uintptr_t)handle != PER_THREAD_HANDLE) return handle;
  if (!own) own = new_stream(true);
  return own;
}

// Returns what a wait for the stream waits for. For the legacy stream, that includes all blocking streams.
static struct operation* work_of(struct stream* s) {
  struct operation* work = s->last;
  if (s != &legacy) return work;
  for (struct stream* other = streams; other; other = other->next)
    if (other->blocking) work = both(work, other->last);
  return work;
}

static struct operation* enqueue(CUstream handle, struct operation wanted) {
  pthread_mutex_lock(&lock);
  struct stream* s = stream_of(handle);
  wanted.after[0] = both(work_of(s), s->blocking ? legacy.last : NULL);
  struct operation* o = add(wanted);
  s->last = o;
  pthread_mutex_unlock(&lock);
  return o;
}

static struct operation* work_so_far(CUstream handle) {
  pthread_mutex_lock(&lock);
  struct operation* work = work_of(stream_of(handle));
  pthread_mutex_unlock(&lock);
  return work;
}

static struct operation* last_record(CUevent event) { return __atomic_load_n(&event->recorded, __ATOMIC_ACQUIRE); }

static int wait_for(struct operation* o) {
  pthread_mutex_lock(&lock);
  while (!end_is_known(o)) pthread_cond_wait(&host_function_returned, &lock);
  pthread_mutex_unlock(&lock);
  sleep_until(end_of(o));
  return 0;
}

static int query(struct operation* o) {
  pthread_mutex_lock(&lock);
  bool done = end_is_known(o) && end_of(o) <= now();
  pthread_mutex_unlock(&lock);
  return done ? 0 : NOT_READY;
}

static struct operation* next_host_function(void) {
  struct operation* first = NULL;
  for (struct operation* o = open_operations; o; o = o->next_open)
    if (o->function && o->start && (!first || o->start < first->start)) first = o;
  return first;
}

// One thread runs all host functions, so a slow one holds up the others.
static void* run_host_functions(void* unused) {
  in_host_function = true;
  pthread_mutex_lock(&lock);
  for (;;) {
    struct operation* o = next_host_function();
    if (!o) {
      pthread_cond_wait(&host_function_added, &lock);
    } else if (o->start > now()) {
      struct timespec start = timespec_of(o->start);
      pthread_cond_timedwait(&host_function_added, &lock, &start);
    } else {
      pthread_mutex_unlock(&lock);
      o->function(o->argument);
      pthread_mutex_lock(&lock);
      o->end = now();
      schedule();
      pthread_cond_broadcast(&host_function_returned);
    }
  }
  return NULL;
}

static void start_host_thread(void) {
  pthread_condattr_t monotonic;
  pthread_condattr_init(&monotonic);
  pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
  pthread_cond_init(&host_function_added, &monotonic);
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_host_functions, NULL)) abort();
}

static bool is_pinned(const char* memory) {
  pthread_mutex_lock(&lock);
  struct pinned* p = pinned;
  while (p && (memory < p->start || memory >= p->end)) p = p->next;
  pthread_mutex_unlock(&lock);
  return p;
}

static struct operation* copy(size_t size, CUstream stream) {
  return enqueue(stream, (struct operation){.duration = size / BYTES_A_NANOSECOND});
}

// A host function may make no call, and a default stream means nothing to a thread with no context.
static int refusal(CUstream stream) {
  if (in_host_function) return NOT_PERMITTED;
  return (uintptr_t)stream <= PER_THREAD_HANDLE && !current ? INVALID_CONTEXT : 0;
}

#define NEEDS_STREAM(stream) \
  if (refusal(stream)) return refusal(stream)
#define NEEDS_CONTEXT NEEDS_STREAM(NULL)
#define NEEDS_EVENT(event)                    \
  if (in_host_function) return NOT_PERMITTED; \
  if (!(event)) return INVALID_HANDLE

int cuInit(unsigned flags) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  return pthread_once(&once, start_host_thread);
}

int cuDriverGetVersion(int* version) {
  *version = 12020;
  return 0;
}

int cuDevicePrimaryCtxRetain(CUcontext* context, int device) {
  *context = &primary;
  return 0;
}

int cuCtxSetCurrent(CUcontext context) {
  current = context;
  return 0;
}

int cuCtxGetCurrent(CUcontext* context) {
  *context = current;
  return 0;
}

int cuCtxSynchronize(void) {
  NEEDS_CONTEXT;
  struct operation* work = NULL;
  pthread_mutex_lock(&lock);
  for (struct stream* s = streams; s; s = s->next) work = both(work, s->last);
  pthread_mutex_unlock(&lock);
  return wait_for(work);
}

int cuModuleGetFunction(CUfunction* function, void* module, const char* name) {
  NEEDS_CONTEXT;
  *function = malloc(1);
  return 0;
}

int cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void** parameters,
                   void** extra) {
  NEEDS_STREAM(stream);
  enqueue(stream, (struct operation){.duration = *(int64_t*)parameters[PARAMETER_DURATION],
                                     .tell_end = *(int64_t**)parameters[PARAMETER_END]});
  return 0;
}

int cuLaunchHostFunc(CUstream stream, void (*function)(void*), void* argument) {
  NEEDS_STREAM(stream);
  enqueue(stream, (struct operation){.function = function, .argument = argument});
  return pthread_cond_signal(&host_function_added);
}

int cuMemAlloc_v2(uintptr_t* memory, size_t size) {
  NEEDS_CONTEXT;
  *memory = (uintptr_t)malloc(size);
  return 0;
}

int cuMemAllocHost_v2(void** memory, size_t size) {
  NEEDS_CONTEXT;
  char* start = malloc(size);
  struct pinned* p = malloc(sizeof *p);
  pthread_mutex_lock(&lock);
  *p = (struct pinned){start, start + size, pinned};
  pinned = p;
  pthread_mutex_unlock(&lock);
  *memory = start;
  return 0;
}

int cuMemHostGetFlags(unsigned* flags, void* memory) {
  *flags = 0;
  return is_pinned(memory) ? 0 : INVALID_VALUE;
}

int cuMemcpyHtoD_v2(uintptr_t to, const void* from, size_t size) {
  NEEDS_CONTEXT;
  return wait_for(copy(size, NULL));
}

int cuMemcpyDtoH_v2(void* to, uintptr_t from, size_t size) {
  NEEDS_CONTEXT;
  return wait_for(copy(size, NULL));
}

int cuMemcpyHtoDAsync_v2(uintptr_t to, const void* from, size_t size, CUstream stream) {
  NEEDS_STREAM(stream);
  copy(size, stream);
  return 0;
}

int cuMemcpyDtoHAsync_v2(void* to, uintptr_t from, size_t size, CUstream stream) {
  NEEDS_STREAM(stream);
  struct operation* o = copy(size, stream);
  return is_pinned(to) ? 0 : wait_for(o);
}

int cuStreamCreate(CUstream* stream, unsigned flags) {
  NEEDS_CONTEXT;
  pthread_mutex_lock(&lock);
  *stream = new_stream(!(flags & STREAM_NON_BLOCKING));
  pthread_mutex_unlock(&lock);
  return 0;
}

// The stream stays in the list, since its work goes on.
int cuStreamDestroy_v2(CUstream stream) { return refusal(stream); }

int cuStreamIsCapturing(CUstream stream, int* status) {
  *status = 0;
  return refusal(stream);
}

int cuStreamQuery(CUstream stream) {
  NEEDS_STREAM(stream);
  return query(work_so_far(stream));
}

int cuStreamSynchronize(CUstream stream) {
  NEEDS_STREAM(stream);
  return wait_for(work_so_far(stream));
}

int cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  NEEDS_STREAM(stream);
  NEEDS_EVENT(event);
  enqueue(stream, (struct operation){.after[1] = last_record(event)});
  return 0;
}

int cuEventCreate(CUevent* event, unsigned flags) {
  NEEDS_CONTEXT;
  *event = malloc(sizeof **event);
  **event = (struct event){.timed = !(flags & EVENT_DISABLE_TIMING)};
  return 0;
}

int cuEventDestroy_v2(CUevent event) {
  NEEDS_EVENT(event);
  free(event);
  return 0;
}

int cuEventRecord(CUevent event, CUstream stream) {
  NEEDS_STREAM(stream);
  NEEDS_EVENT(event);
  __atomic_store_n(&event->recorded, enqueue(stream, (struct operation){0}), __ATOMIC_RELEASE);
  return 0;
}

int cuEventQuery(CUevent event) {
  NEEDS_EVENT(event);
  return query(last_record(event));
}

int cuEventSynchronize(CUevent event) {
  NEEDS_EVENT(event);
  return wait_for(last_record(event));
}

int cuEventElapsedTime(float* milliseconds, CUevent from, CUevent to) {
  NEEDS_EVENT(from && to);
  struct operation* first = last_record(from);
  struct operation* second = last_record(to);
  if (!first || !second || !from->timed || !to->timed) return INVALID_HANDLE;
  if (query(first) || query(second)) return NOT_READY;
  *milliseconds = (double)(second->end - first->end) / MILLISECOND;
  return 0;
}
