// The threads that a frame passes through, and the node's own log of its frames.
#include "robot.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static const double BREAKS_AT = 0.55;  // how far into the run a hang or a crash comes

static struct pipeline first, second;
static struct queue handed_over = EMPTY_QUEUE;
static sem_t free_buffers;
static atomic_int in_flight;
static pthread_mutex_t never_released = PTHREAD_MUTEX_INITIALIZER;

static void write_frames(FILE* log, const struct pipeline* p) {
  int64_t time = now();
  for (int i = 0; i < p->count; i++) {
    const struct frame* f = &p->frames[i];
    int64_t done = f->used && f->gpu_end <= time ? later(f->used, f->gpu_end) : 0;
    fprintf(log, "%s\n{\"slot\": %d, \"due\": %lld, \"taken\": %lld, \"done\": %lld}", i ? "," : "", f->slot,
            (long long)f->due, (long long)f->taken, (long long)done);
  }
}

static void write_log(const char* ending) {
  static atomic_flag written = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&written)) pause();  // another thread is ending the process
  FILE* log = fopen(argument("log"), "w");
  CHECK(!log);
  fprintf(log, "{\"ending\": \"%s\", \"first\": [", ending);
  write_frames(log, &first);
  fprintf(log, "], \"second\": [");
  write_frames(log, &second);
  fprintf(log, "]}\n");
  CHECK(fclose(log));
}

// A node that hangs is still shut down in good order, so its exit code tells nothing.
static void* shut_down_later(void* unused) {
  pthread_mutex_lock(&never_released);
  sleep_until(origin + span("duration"));
  write_log("hung");
  exit(0);
}

static bool breaks(const char* fault, const struct frame* f) {
  return is("fault", fault) && progress(f->taken) > BREAKS_AT;
}

static int64_t stall(const char* fault, const struct frame* f) {
  return is("fault", fault) && is_picked(f->index) ? span("stall") : 0;
}

static bool has_waiter(void) { return is("threads", "waiter") || is("threads", "each-wait"); }

static bool has_stages(void) { return is("threads", "stages") || is("threads", "waiting-stages"); }

static bool loop_waits_itself(void) { return is("threads", "one") && !is("wait", "host-function"); }

// With no input to pace it, a loop that does not wait for the GPU is held back by its buffers.
static bool counts_buffers(void) { return is("pacing", "back-to-back") && !loop_waits_itself(); }

static void use_result(void* frame) {
  struct frame* f = frame;
  compute_for(span("cpu") + stall("cpu-after", f));
  block_at("after", f);
  f->used = now();
  in_flight--;
  if (counts_buffers()) sem_post(&free_buffers);
}

static void finish(struct frame* f) {
  await_end(f, has_waiter());
  use_result(f);
}

// The first of two stages has a step of its own.
static int all_steps(void) { return number("steps") + has_stages(); }

static void prepare(struct frame* f) {
  f->taken = now();
  block_at("before", f);
  compute_for(span("cpu") + stall("cpu-before", f));
}

static int64_t added_gpu_time(const struct frame* f) {
  if (breaks("gpu-hang", f)) return 3600 * SECOND;
  if (f->index == 0 && is("start", "slow-first")) return 3 * span("period");
  return stall("gpu", f);
}

static void submit(struct frame* f) {
  int last = all_steps() - 1;
  for (int step = has_stages(); step < last; step++) {
    submit_step(f, step, span("gpu") / all_steps());
    await_step(f);
    compute_for(span("cpu") / 2);
  }
  submit_step(f, last, span("gpu") / all_steps() + added_gpu_time(f));
  if (breaks("deadlock", f)) pthread_mutex_lock(&never_released);
  if (breaks("crash", f)) {
    write_log("crashed");
    prctl(PR_SET_DUMPABLE, 0);
    raise(SIGSEGV);
  }
  mark_end(f, has_waiter());
  block_at("between", f);
}

static void submit_and_finish(struct frame* f) {
  submit(f);
  if (is("wait", "host-function")) call_at_end(f, use_result);
  else finish(f);
}

static void* run_frame(void* frame) {
  use_context();
  prepare(frame);
  submit_and_finish(frame);
  return NULL;
}

static void* run_wait(void* frame) {
  use_context();
  finish(frame);
  return NULL;
}

// This is a thread of the pool, the waiter, or the second stage.
static void* run_worker(void* lane) {
  use_context();
  for (;;) {
    struct frame* f = &first.frames[pop(&handed_over)];
    if (is("threads", "pool")) {
      f->lane = (intptr_t)lane;
      prepare(f);
    }
    if (has_waiter()) finish(f);
    else submit_and_finish(f);
  }
  return NULL;
}

static void start_workers(void) {
  int count = is("threads", "pool") ? LANES : is("threads", "waiter") || has_stages();
  for (intptr_t lane = 0; lane < count; lane++) spawn(run_worker, (void*)lane);
}

// Does the loop's own part of a frame.
static void dispatch(struct frame* f) {
  if (is("threads", "pool")) {
    push(&handed_over, f->index);
    return;
  }
  if (is("threads", "each-frame")) {
    spawn(run_frame, f);
    return;
  }
  prepare(f);
  if (has_stages()) {
    submit_step(f, 0, span("gpu") / all_steps());
    if (is("threads", "waiting-stages")) await_step(f);
    push(&handed_over, f->index);
    return;
  }
  submit(f);
  if (is("threads", "waiter")) push(&handed_over, f->index);
  if (is("threads", "each-wait")) spawn(run_wait, f);
  if (is("wait", "host-function")) call_at_end(f, use_result);
}

static void run_loop(void) {
  int depth = number("depth");
  int oldest = 0;
  CHECK(sem_init(&free_buffers, 0, depth));
  while (first.count < MOST_FRAMES) {
    struct frame* f = &first.frames[first.count];
    *f = (struct frame){.index = first.count, .lane = first.count % LANES};
    if (counts_buffers()) CHECK(sem_wait(&free_buffers));
    if (!await_input(f)) break;
    first.count++;
    in_flight++;
    dispatch(f);
    if (loop_waits_itself() && first.count - oldest == depth) finish(&first.frames[oldest++]);
    notify_systemd("WATCHDOG=1");
  }
  while (loop_waits_itself() && oldest < first.count) finish(&first.frames[oldest++]);
  do sleep_for(50 * MILLISECOND);
  while (in_flight || first.frames[first.count - 1].gpu_end > now());
}

// One slow inference, whose result is thrown away.
static void warm_up(void) {
  struct frame f = {0};
  for (int step = 0; step < all_steps(); step++) submit_step(&f, step, 150 * MILLISECOND / all_steps());
  await_step(&f);
}

// Like ros2 launch, the launcher exits with 0 whatever became of its node.
static void become_launchers_child(void) {
  pid_t node = fork();
  CHECK(node < 0);
  if (!node) return;
  int status;
  CHECK(waitpid(node, &status, 0) != node);
  exit(0);
}

int main(int count, char** arguments) {
  set_arguments(arguments);
  if (is("launcher", "true")) become_launchers_child();
  start_gpu();
  if (is("start", "loading") || is("start", "warm-up")) load_weights();
  if (is("start", "warm-up")) warm_up();
  start_services();
  start_workers();
  start_input();
  if (span("second")) spawn(run_second_pipeline, &second);
  if (is("fault", "gpu-hang") || is("fault", "deadlock")) spawn(shut_down_later, NULL);
  notify_systemd("READY=1");
  run_loop();
  write_log("finished");
}
