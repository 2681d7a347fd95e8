// A fake driver that does no work. It accepts whatever the program announces, and aborts if that
// arrives changed, or if the stand-in makes a call that would harm a real program.
#include "step.h"

static __thread struct step* announced;
static int extra_calls, generation, syncs, live_events;
static uint64_t capturing;  // a bit for each stream
static long stream_us[64];
static word registered;

struct event { int generation, syncs; long us; };

void fake_announce(struct step* step) { announced = step; }
int fake_extra_calls(void) { return extra_calls; }

static int get_proc_address(const char* base, void** address, int version, word flags);

static struct event* usable(word event) {
  REQUIRE(!capturing, "an event was used during a capture");
  REQUIRE(((struct event*)event)->generation == generation, "an event was used after its end, or its context's");
  return (struct event*)event;
}

#define IS(base) has_base(name, #base)

static int extra_call(const char* name, const word* a) {
  errno = EDOM;
  if (IS(cuGetProcAddress)) return get_proc_address((const char*)a[0], (void**)a[1], a[2], a[3]);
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
  } else if (IS(cuCtxGetCurrent)) {
    *(word*)a[0] = 1;
  } else if (IS(cuEventCreate)) {
    REQUIRE(__sync_add_and_fetch(&live_events, 1) <= 2048, "events leak");
    struct event* event = calloc(1, sizeof *event);
    event->generation = generation;
    *(struct event**)a[0] = usable((word)event);
  } else if (IS(cuEventDestroy)) {
    __sync_add_and_fetch(&live_events, -1);
    usable(a[0])->generation = -1;
  } else if (IS(cuEventRecord)) {
    *usable(a[0]) = (struct event){generation, syncs, stream_us[a[1] % 64]};
  } else if (IS(cuEventElapsedTime)) {
    if (usable(a[2])->syncs == syncs) return 600;
    *(float*)a[0] = (usable(a[2])->us - usable(a[1])->us) / 1000.0;
  } else {
    REQUIRE(0, "%s was called, but not by the program", name);
  }
  return 0;
}

static void take_effect(const char* name, const word* a) {
  word stream = a[0] ? a[0] % 64 : 2;
  if (strstr(name, "Synchronize") || strstr(name, "Query")) syncs++;
  if (IS(cuStreamBeginCapture) || IS(cuStreamBeginCaptureToGraph) || (IS(cuStreamWaitEvent) && capturing))
    capturing |= 1ull << stream;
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
  REQUIRE(!memcmp(a, s->arguments, s->count * sizeof *a), "the arguments of %s were changed", name);
  REQUIRE(errno == ERRNO_IN, "errno was changed on the way into %s", name);
  pass_time(s->spin_us, s->sleep_us);
  stream_us[s->stream % 64] += s->gpu_us;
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
