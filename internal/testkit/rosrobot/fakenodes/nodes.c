// Runs some of the robot's nodes on the fake ROS 2. It follows nodes.cpp, whose comments explain both.
// Its first argument is the client library.
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "client.h"

enum { POLL_US = 10000, DISCOVERY_POLLS = 6000, IDLE_POLLS = 15, MOST_NODES = 8, LONGEST_TEXT = 1024 };

static const struct client* ros;

static const char* text_of(const char* format, ...) {
  char name[LONGEST_TEXT];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(name, sizeof name, format, arguments);
  va_end(arguments);
  ENTRY* found = hsearch((ENTRY){name}, FIND);
  return found ? found->data : "";
}

#define SETTING(...) atoll(text_of(__VA_ARGS__))

// The result ends with NULL.
static char** split(const char* text) {
  char** items = calloc(MOST_NODES + 1, sizeof *items);
  char* rest = strdup(text);
  for (int i = 0; i < MOST_NODES && *text && rest; i++) items[i] = strsep(&rest, ",");
  return items;
}

static char **all_nodes, **own_nodes;

static int open_file_of(const char* node, const char* suffix, int flags) {
  char path[LONGEST_TEXT];
  snprintf(path, sizeof path, "%s/%s%s", text_of("dir"), node, suffix);
  return open(path, flags, 0644);
}

static void mark(const char* node, const char* suffix) { close(open_file_of(node, suffix, O_WRONLY | O_CREAT)); }

static bool all_marked(const char* suffix, const char* before) {
  for (char** node = all_nodes; *node && strcmp(*node, before); node++)
    if (close(open_file_of(*node, suffix, O_RDONLY))) return false;
  return true;
}

static int64_t now(void) { return read_clock(CLOCK_MONOTONIC); }

static struct event {
  const char *node, *kind;
  uint64_t number;
  int64_t time;
}* events;
static size_t event_count, event_room;
static pthread_mutex_t events_lock = PTHREAD_MUTEX_INITIALIZER;

static void account(const char* node, const char* kind, uint64_t number, int64_t time) {
  pthread_mutex_lock(&events_lock);
  if (event_count == event_room) {
    event_room = 2 * event_room + 4096;
    REQUIRE(events = realloc(events, event_room * sizeof *events));
  }
  events[event_count++] = (struct event){node, kind, number, time};
  pthread_mutex_unlock(&events_lock);
}

static void write_account(void) {
  pthread_mutex_lock(&events_lock);
  FILE* file = fdopen(open_file_of(own_nodes[0], ".account", O_WRONLY | O_CREAT), "w");
  REQUIRE(file);
  for (const struct event* e = events; e < events + event_count; e++)
    fprintf(file, "{\"node\":\"%s\",\"kind\":\"%s\",\"number\":%llu,\"time\":%lld}\n", e->node, e->kind,
            (unsigned long long)e->number, (long long)e->time);
  REQUIRE(!fclose(file));
  pthread_mutex_unlock(&events_lock);
}

static void *driver, *context, *stream, *kernel;

#define CUDA(name, ...) REQUIRE(!((int (*)())dlsym(driver, #name))(__VA_ARGS__))

static void open_gpu(void) {
  enum { NON_BLOCKING = 1 };
  REQUIRE(driver = dlopen("libcuda.so.1", RTLD_NOW));
  CUDA(cuInit, 0);
  CUDA(cuDevicePrimaryCtxRetain, &context, 0);
  CUDA(cuCtxSetCurrent, context);
  CUDA(cuStreamCreate, &stream, NON_BLOCKING);
  CUDA(cuModuleGetFunction, &kernel, NULL, "detect");
}

static int64_t run_kernel(int64_t duration) {
  int64_t end = 0;
  int64_t* end_address = &end;
  void* parameters[] = {&duration, &end_address};
  CUDA(cuCtxSetCurrent, context);
  CUDA(cuLaunchKernel, kernel, 64, 1, 1, 256, 1, 1, 0, stream, parameters, NULL);
  CUDA(cuStreamSynchronize, stream);
  return end;
}

static struct stage {
  const char* name;
  struct node* node;
  struct publisher* output;
  struct rcl_timer* timer;
  bool is_source, makes_images;
  int64_t period, work, gpu_time, first, messages, dies_after, processed;
  uint64_t latest, last_delayed;
  atomic_bool new_input, unfinished, exhausted;
  int idle_polls;
} stages[MOST_NODES + 1];

static int64_t fault(struct stage* s, const char* kind, uint64_t number) {
  int64_t delay = SETTING("%s.%s.%llu", s->name, kind, (unsigned long long)number);
  if (!delay || number == s->last_delayed) return 0;
  s->last_delayed = number;
  account(s->name, kind, number, now());
  return delay;
}

static void process(struct stage* s, uint64_t number) {
  if (s->dies_after && s->processed == s->dies_after) {
    write_account();
    raise(SIGKILL);
  }
  int64_t stamp = s->makes_images ? read_clock(CLOCK_REALTIME) : 0;
  for (int64_t end = s->work + fault(s, "fault", number) + now(); now() < end;) continue;
  if (s->gpu_time) {
    int64_t duration = s->gpu_time + fault(s, "gpu-fault", number);
    account(s->name, "launch", number, now());
    account(s->name, "gpu-end", number, run_kernel(duration));
  }
  if (s->output) {
    account(s->name, "publish", number, now());
    ros->publish(s->output, (struct message){stamp / SECOND, stamp % SECOND, number});
  }
  s->processed++;
  s->unfinished = false;
}

static void on_message(void* stage, uint64_t number) {
  struct stage* s = stage;
  account(s->name, "start", number, now());
  s->new_input = true;
  s->unfinished = true;
  s->latest = number;
  if (!s->period) process(s, number);
  account(s->name, "end", number, now());
}

static void on_tick(void* stage, uint64_t unused) {
  struct stage* s = stage;
  if (s->is_source) s->latest = s->first + s->processed;
  account(s->name, "tick-start", s->latest, now());
  if (s->latest) process(s, s->latest);
  account(s->name, "tick-end", s->latest, now());
  if (s->is_source && s->processed == s->messages) {
    s->timer->canceled = true;
    s->exhausted = true;
  }
}

static void make_stage(struct stage* s, const char* name) {
  char** inputs = split(text_of("%s.in", name));
  const char* output = text_of("%s.out", name);
  *s = (struct stage){
      .name = name,
      .node = ros->make_node(name, SETTING("intra")),
      .is_source = !*inputs,
      .makes_images = !strcmp(output, "/camera/image_raw"),
      .period = SETTING("%s.period", name),
      .work = SETTING("%s.work", name),
      .gpu_time = SETTING("%s.gpu", name),
      .first = SETTING("%s.first", name),
      .messages = SETTING("%s.messages", name),
      .dies_after = SETTING("%s.dies_after", name),
  };
  for (; *inputs; inputs++) ros->subscribe(s->node, *inputs, SETTING("depth"), on_message, s);
  if (*output) s->output = ros->make_publisher(s->node, output, SETTING("depth"));
  if (s->gpu_time) open_gpu();
  mark(name, ".ready");
}

static void mark_if_done(struct stage* s) {
  bool had_input = atomic_exchange(&s->new_input, false);
  bool idle = !had_input && !s->unfinished && all_marked(".done", s->name);
  s->idle_polls = idle ? s->idle_polls + 1 : 0;
  if (s->is_source ? !s->exhausted : s->idle_polls < IDLE_POLLS) return;
  mark(s->name, ".done");
  if (s->timer) s->timer->canceled = true;
}

static void* supervise(void* unused) {
  for (; !all_marked(".done", ""); usleep(POLL_US))
    for (struct stage* s = stages; s->name; s++) mark_if_done(s);
  ros->cancel();
  return NULL;
}

int main(int argc, char** argv) {
  ros = load_client(argv[1]);
  REQUIRE(hcreate(2 * argc));
  for (char** argument = argv + 2; *argument; argument++) {
    char* value = strdup(*argument);
    char* name = strsep(&value, "=");
    hsearch((ENTRY){name, value}, ENTER);
  }
  all_nodes = split(text_of("all"));
  own_nodes = split(text_of("nodes"));
  for (int i = 0; own_nodes[i]; i++) make_stage(&stages[i], own_nodes[i]);
  for (int polls = 0; !all_marked(".ready", ""); polls++) {
    REQUIRE(polls < DISCOVERY_POLLS);
    usleep(POLL_US);
  }
  usleep(5 * POLL_US);
  for (struct stage* s = stages; s->name; s++)
    if (s->period) s->timer = ros->make_timer(s->node, s->period, on_tick, s);
  pthread_t supervisor;
  REQUIRE(!pthread_create(&supervisor, NULL, supervise, NULL));
  ros->spin(SETTING("threads"));
  pthread_join(supervisor, NULL);
  write_account();
}
