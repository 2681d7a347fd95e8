// A frame's calls to the driver.
#include "robot.h"

enum { IMAGE = 1 << 16, RESULT = 1 << 10, WEIGHTS = 1 << 24, MOST_STEPS = 4, KINDS_OF_LAYER = 3 };

static CUcontext context;
static CUstream streams[LANES];
static CUevent copied[LANES], computed[LANES], finished[LANES];
static CUfunction layers[MOST_STEPS][KINDS_OF_LAYER], tracker;
static void* host;
static uintptr_t device;

void use_context(void) { CHECK(cuCtxSetCurrent(context)); }

void start_gpu(void) {
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  use_context();
  CHECK(cuMemAllocHost_v2(&host, IMAGE));
  CHECK(cuMemAlloc_v2(&device, IMAGE));
  for (int i = 0; i < LANES; i++) {
    // A blocking copy waits only for blocking streams.
    if (!is("streams", "legacy")) CHECK(cuStreamCreate(&streams[i], is("wait", "copy") ? 0 : STREAM_NON_BLOCKING));
    CHECK(cuEventCreate(&copied[i], EVENT_DISABLE_TIMING));
    CHECK(cuEventCreate(&computed[i], EVENT_DISABLE_TIMING));
    CHECK(cuEventCreate(&finished[i], EVENT_DISABLE_TIMING));
  }
  for (int step = 0; step < MOST_STEPS; step++) {
    for (int kind = 0; kind < KINDS_OF_LAYER; kind++) {
      char name[32];
      snprintf(name, sizeof name, "step%d_layer%d", step, kind);
      CHECK(cuModuleGetFunction(&layers[step][kind], NULL, name));
    }
  }
  CHECK(cuModuleGetFunction(&tracker, NULL, "track"));
}

static void launch(CUfunction kernel, CUstream stream, int64_t duration, int64_t* end) {
  void* parameters[PARAMETERS] = {[PARAMETER_DURATION] = &duration, [PARAMETER_END] = &end};
  CHECK(cuLaunchKernel(kernel, 64, 1, 1, 256, 1, 1, 0, stream, parameters, NULL));
}

// Each tensor is read, copied and converted, so loading has a rhythm of its own.
void load_weights(void) {
  CUfunction convert;
  CHECK(cuModuleGetFunction(&convert, NULL, "convert_weights"));
  void* file = malloc(WEIGHTS);
  for (int i = 0; i < 20; i++) {
    uintptr_t tensor;
    size_t size = WEIGHTS * chance(3, i) + 1;
    sleep_for(size);
    CHECK(cuMemAlloc_v2(&tensor, size));
    CHECK(cuMemcpyHtoD_v2(tensor, file, size));
    launch(convert, NULL, size / 8, NULL);
  }
  CHECK(cuCtxSynchronize());
  free(file);
}

// Joined streams are one for copies in, one for kernels, and one for copies out.
static CUstream stream_for(const struct frame* f, int if_joined) {
  if (is("streams", "joined")) return streams[if_joined];
  return streams[is("streams", "each") ? f->lane : 0];
}

static CUstream last_stream(const struct frame* f) { return stream_for(f, 2); }

static void join(CUstream from, CUevent event, CUstream to) {
  if (from == to) return;
  CHECK(cuEventRecord(event, from));
  CHECK(cuStreamWaitEvent(to, event, 0));
}

void submit_step(struct frame* f, int step, int64_t duration) {
  CUstream compute = stream_for(f, 1);
  if (step == 0) {
    CHECK(cuMemcpyHtoDAsync_v2(device, host, IMAGE, stream_for(f, 0)));
    join(stream_for(f, 0), copied[f->lane], compute);
  }
  int kernels = number("kernels");
  for (int i = 0; i < kernels; i++) launch(layers[step][i % KINDS_OF_LAYER], compute, duration / kernels, &f->gpu_end);
  join(compute, computed[f->lane], last_stream(f));
}

void await_step(const struct frame* f) { CHECK(cuStreamSynchronize(last_stream(f))); }

static bool polls(void) { return is("wait", "poll") || is("wait", "poll-sleep"); }

// A frame that another thread awaits has its own event. Others use a few in turn.
void mark_end(struct frame* f, bool own_event) {
  if (!is("wait", "copy") && !is("wait", "nobody")) CHECK(cuMemcpyDtoHAsync_v2(host, device, RESULT, last_stream(f)));
  bool polls_event = polls() && (own_event || number("depth") > 1);
  if (!is("wait", "event") && !polls_event) return;
  f->event = finished[f->lane];
  if (own_event) CHECK(cuEventCreate(&f->event, EVENT_DISABLE_TIMING));
  CHECK(cuEventRecord(f->event, last_stream(f)));
}

void call_at_end(struct frame* f, void (*function)(void*)) { CHECK(cuLaunchHostFunc(last_stream(f), function, f)); }

static void poll_until_done(const struct frame* f) {
  int64_t pause = is("wait", "poll-sleep") ? 300 * MICROSECOND : 0;
  CUstream stream = last_stream(f);
  while ((f->event ? cuEventQuery(f->event) : cuStreamQuery(stream)) == NOT_READY) sleep_for(pause);
}

void await_end(struct frame* f, bool own_event) {
  if (is("wait", "stream")) await_step(f);
  if (is("wait", "event")) CHECK(cuEventSynchronize(f->event));
  if (is("wait", "device")) CHECK(cuCtxSynchronize());
  if (is("wait", "copy")) CHECK(cuMemcpyDtoH_v2(host, device, RESULT));
  if (polls()) poll_until_done(f);
  if (own_event && f->event) CHECK(cuEventDestroy_v2(f->event));
}

// A plain loop beside the first, which shares only the context with it.
void* run_second_pipeline(void* pipeline) {
  struct pipeline* p = pipeline;
  CUstream stream;
  use_context();
  CHECK(cuStreamCreate(&stream, STREAM_NON_BLOCKING));
  for (int64_t due = origin + 3 * MILLISECOND; progress(due) < 1; due += span("second")) {
    sleep_until(due);
    struct frame* f = &p->frames[p->count];
    *f = (struct frame){.slot = p->count, .due = due, .taken = now()};
    p->count++;
    for (int i = 0; i < 2; i++) launch(tracker, stream, 1500 * MICROSECOND, NULL);
    CHECK(cuStreamSynchronize(stream));
    f->used = now();
  }
  return NULL;
}
