// A fake driver that does no work. It accepts whatever the program announces, and aborts if that
// arrives changed, or if the stand-in makes a call that would harm a real program.
#include "step.h"

#include <pthread.h>

static __thread struct step* announced;
static int extra_calls, generation, syncs, live_events, live_streams;
static uint64_t capturing;  // a bit for each stream
static long stream_us[64];
static word registered;

static __thread word context = 1;

// Work is done once the program has waited for it, unless it takes real time.
static int real_time;
static int64_t stream_done[64];
enum { EXTRA_STREAM = 63 };

struct event { int generation, syncs; int64_t ns; };

void fake_take_real_time(void) { real_time = 1; }
long long fake_done(int stream) { return stream_done[stream]; }
void fake_announce(struct step* step) { announced = step; }
int fake_extra_calls(void) { return extra_calls; }

static int get_proc_address(const char* base, void** address, int version, word flags);

static struct event* usable(word event) {
  REQUIRE(!capturing, "an event was used during a capture");
  REQUIRE(((struct event*)event)->generation == generation, "an event was used after its end, or its context's");
  return (struct event*)event;
}

static int64_t next_free(word stream) { return stream_done[stream % 64] > now() ? stream_done[stream % 64] : now(); }

static int is_passed(const struct event* event) { return real_time ? event->ns <= now() : event->syncs != syncs; }

#define IS(base) has_base(name, #base)

static int extra_call(const char* name, const word* a) {
  errno = EDOM;
  if (IS(cuGetProcAddress)) return get_proc_address((const char*)a[0], (void**)a[1], a[2], a[3]);
  if (IS(cuCtxGetCurrent) || IS(cuDriverGetVersion)) {
    if (IS(cuCtxGetCurrent)) *(word*)a[0] = context;
    else *(int*)a[0] = VERSION;
    return 0;
  }
  __sync_add_and_fetch(&extra_calls, 1);
  if (IS(cuPointerGetAttributes)) {
    if (a[3] == UNKNOWN) return 201;
    **(unsigned**)a[2] = a[3] == PINNED || a[3] == registered ? 1 : a[3] == DEVICE ? 2 : 0;
  } else if (IS(cuMemHostGetFlags)) {
    return a[1] == PINNED ? 0 : a[1] == UNKNOWN ? 201 : 1;
  } else if (IS(cuFuncGetName) || IS(cuKernelGetName)) {
    if (a[1] < DEVICE) return 400;
    *(word*)a[0] = a[1];
  } else if (IS(cuStreamIsCapturing)) {
    *(int*)a[1] = capturing >> a[0] % 64 & 1;
  } else if (IS(cuStreamCreate)) {
    REQUIRE(!capturing && a[1] == 1, "a stream was made that could hold up the program's");
    REQUIRE(__sync_add_and_fetch(&live_streams, 1) <= 4, "streams leak");
    *(word*)a[0] = EXTRA_STREAM;
  } else if (IS(cuStreamDestroy)) {
    __sync_add_and_fetch(&live_streams, -1);
  } else if (IS(cuEventQuery)) {
    return is_passed(usable(a[0])) ? 0 : 600;
  } else if (IS(cuEventCreate)) {
    REQUIRE(__sync_add_and_fetch(&live_events, 1) <= 2600, "events leak");
    struct event* event = calloc(1, sizeof *event);
    event->generation = generation;
    *(struct event**)a[0] = usable((word)event);
  } else if (IS(cuEventDestroy)) {
    __sync_add_and_fetch(&live_events, -1);
    usable(a[0])->generation = -1;
  } else if (IS(cuEventRecord)) {
    *usable(a[0]) = (struct event){generation, syncs, real_time ? next_free(a[1]) : stream_us[a[1] % 64] * 1000ll};
  } else if (IS(cuEventElapsedTime)) {
    if (!is_passed(usable(a[2]))) return 600;
    *(float*)a[0] = (usable(a[2])->ns - usable(a[1])->ns) / 1e6;
  } else {
    REQUIRE(0, "%s was called, but not by the program", name);
  }
  return 0;
}

static int takes_function(const char* name) { return IS(cuLaunchHostFunc) || IS(cuStreamAddCallback); }

static void* call_function(void* arguments) {
  const word* a = arguments;
  ((void (*)(word))a[1])(a[2]);
  return NULL;
}

static void* call_callback(void* arguments) {
  const word* a = arguments;
  ((void (*)(word, int, word))a[1])(a[0], 0, a[2]);
  return NULL;
}

static void call_on_another_thread(void* (*call)(void*), const word* a) {
  pthread_t thread;
  REQUIRE(!pthread_create(&thread, NULL, call, (void*)a) && !pthread_join(thread, NULL), "no thread");
}

static void take_effect(const char* name, const word* a) {
  word stream = a[0] ? a[0] % 64 : 2;
  if (strstr(name, "Synchronize") || strstr(name, "Query")) syncs++;
  if (IS(cuStreamBeginCapture) || IS(cuStreamBeginCaptureToGraph) || (IS(cuStreamWaitEvent) && capturing))
    capturing |= 1ull << stream;
  if (real_time && IS(cuStreamSynchronize)) sleep_until(stream_done[a[0] % 64]);
  if (takes_function(name) && !capturing)
    call_on_another_thread(IS(cuLaunchHostFunc) ? call_function : call_callback, a);
  if (IS(cuCtxSetCurrent) || IS(cuCtxPushCurrent)) context = a[0];
  if ((IS(cuStreamCreate) || IS(cuStreamCreateWithPriority)) && a[0]) *(word*)a[0] = 42;
  if (IS(cuMemHostRegister)) registered = a[0];
  if (IS(cuMemHostUnregister)) registered = 0;
  if (IS(cuStreamEndCapture)) capturing = 0;
  if (IS(cuCtxDestroy) || IS(cuDevicePrimaryCtxReset)) generation++;
  if (IS(cuKernelGetFunction) && a[0]) *(word*)a[0] = a[1] + 1;
  if ((IS(cuModuleGetFunction) || IS(cuLibraryGetKernel)) && a[0]) {
    word handle = 0;
    for (const char* c = (const char*)a[2]; *c; c++) handle = (handle * 31 + *c) % (DEVICE - 1);
    *(word*)a[0] = a[1] ? a[1] : handle + 1;
  }
}

static int call(const char* name, const word* a) {
  struct step* s = announced;
  if (!s || strcmp(s->name, name)) return extra_call(name, a);
  announced = NULL;
  s->arrived = 1;
  // A function and its data may be replaced, unless they go into a graph.
  if (takes_function(name) && !capturing) memcpy(s->arguments + 1, a + 1, 2 * sizeof *a);
  REQUIRE(!memcmp(a, s->arguments, s->count * sizeof *a), "the arguments of %s were changed", name);
  REQUIRE(errno == ERRNO_IN, "errno was changed on the way into %s", name);
  pass_time(s->spin_us, s->sleep_us);
  stream_us[s->stream % 64] += s->gpu_us;
  if (s->gpu_us) stream_done[s->stream % 64] = next_free(s->stream) + s->gpu_us * 1000ll;
  if (!s->result) take_effect(name, a);
  errno = ERRNO_OUT;
  return s->result;
}

#define F(name, since)                                                          \
  word name(PARAMETERS) { return call(#name, (word[]){ARGUMENTS}); }            \
  word unexported_##name(PARAMETERS) { return call(#name, (word[]){ARGUMENTS}); }
#include "functions.h"
#undef F

static int get_proc_address(const char* base, void** address, int version, word flags) {
  static const struct { const char* name; int since; function exported, unexported; } functions[] = {
#define F(name, since) {#name, since, name, unexported_##name},
#include "functions.h"
  };
  *address = NULL;
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
    if (has_base(functions[i].name, base) && functions[i].since <= version &&
        (flags & 2 || !strstr(functions[i].name, "_pt")))
      *address = PRIVATE_ADDRESSES ? functions[i].unexported : functions[i].exported;
  return *address ? 0 : 500;
}
