// rcl and the middleware. Each subscription has a named pipe, whose name begins with its topic.
#include "rcl.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

size_t queue_put(struct queue* q, struct sample sample) {
  size_t place = (q->first + q->size) % q->depth;
  q->samples[place] = sample;
  if (q->size == q->depth) q->first = (q->first + 1) % q->depth;
  else q->size++;
  return place;
}

size_t queue_get(struct queue* q, struct sample* sample) {
  size_t place = q->first;
  *sample = q->samples[place];
  q->first = (q->first + 1) % q->depth;
  q->size--;
  return place;
}

static char* full_name(const char* topic) {
  char* name;
  REQUIRE(asprintf(&name, "%s%s", getenv("FAKEROS_NAMESPACE") ?: "", topic) > 0);
  return name;
}

static char* path_of(const char* topic, const char* suffix) {
  char* path;
  REQUIRE(asprintf(&path, "%s/%s.%s", getenv("FAKEROS_DIR"), topic, suffix) > 0);
  for (char* c = path + strlen(getenv("FAKEROS_DIR")) + 1; *c; c++)
    if (*c == '/') *c = '%';
  return path;
}

struct rcl_node rcl_get_zero_initialized_node(void) { return (struct rcl_node){0}; }

int rcl_node_init(struct rcl_node* node, const char* name) {
  TRACE(rcl_node_init, node, NULL, name, getenv("FAKEROS_NAMESPACE") ?: "/");
  return 0;
}

int rcl_node_fini(struct rcl_node* node) { return 0; }

int rcl_clock_init(int type, struct rcl_clock* clock) {
  clock->type = type;
  return 0;
}

int rcl_guard_condition_init(struct rcl_guard* guard) {
  REQUIRE((guard->descriptor = eventfd(0, EFD_NONBLOCK)) >= 0);
  return 0;
}

int rcl_trigger_guard_condition(struct rcl_guard* guard) { return eventfd_write(guard->descriptor, 1); }

int rcl_wait(struct rcl_wait_set* set, int64_t timeout) {
  struct timespec span = {timeout / SECOND, timeout % SECOND};
  return ppoll(set->polls, set->size, timeout < 0 ? NULL : &span, NULL) <= 0;
}

int rcl_publisher_init(struct rcl_publisher* publisher, struct rcl_node* node, const char* topic, size_t depth) {
  *publisher = (struct rcl_publisher){.topic = full_name(topic), .peer_count = SIZE_MAX};
  TRACE(rcl_publisher_init, publisher, node, NULL, publisher->topic, depth);
  return 0;
}

static size_t find_peers(struct rcl_publisher* publisher) {
  if (publisher->peer_count != SIZE_MAX) return publisher->peer_count;
  char* pattern = path_of(publisher->topic, "*");
  glob_t found = {0};
  glob(pattern, 0, NULL, &found);
  REQUIRE(found.gl_pathc <= MOST_PEERS);
  // A pipe that is also open for reading raises no signal when its subscriber has died.
  for (size_t i = 0; i < found.gl_pathc; i++) publisher->peers[i] = open(found.gl_pathv[i], O_RDWR | O_NONBLOCK);
  publisher->peer_count = found.gl_pathc;
  globfree(&found);
  free(pattern);
  return publisher->peer_count;
}

int rcl_publisher_fini(struct rcl_publisher* publisher) {
  for (size_t i = 0; publisher->peer_count != SIZE_MAX && i < publisher->peer_count; i++) close(publisher->peers[i]);
  free(publisher->topic);
  return 0;
}

int rcl_publisher_get_subscription_count(struct rcl_publisher* publisher, size_t* count) {
  *count = find_peers(publisher);
  return 0;
}

int rcl_publish(struct rcl_publisher* publisher, const struct message* message) {
  if (!message) return 1;
  struct sample sample = {*message, {read_clock(CLOCK_REALTIME), getpid()}};
#if DIALECT >= JAZZY
  TRACE(rmw_publish, publisher, message, sample.info.source_time);
#else
  TRACE_SINCE_HUMBLE(rmw_publish, message);
#endif
  // The pipe of a dead subscriber fills up, and the write then fails.
  for (size_t i = 0; i < find_peers(publisher); i++) (void)!write(publisher->peers[i], &sample, sizeof sample);
  return 0;
}

int rcl_publish_loaned_message(struct rcl_publisher* publisher, const struct message* message) {
  return rcl_publish(publisher, message);
}

int rcl_publish_serialized_message(struct rcl_publisher* publisher, const struct serialized* serialized) {
  struct message message = serialized->bytes->message;
  return rcl_publish(publisher, &message);
}

int rcl_subscription_init(struct rcl_subscription* s, struct rcl_node* node, const char* topic, size_t depth) {
  char suffix[64];
  snprintf(suffix, sizeof suffix, "%d-%p", getpid(), s);
  char* name = full_name(topic);
  *s = (struct rcl_subscription){path_of(name, suffix), .queue = {calloc(depth, sizeof(struct sample)), depth}};
  REQUIRE(!mkfifo(s->path, 0600));
  REQUIRE((s->descriptor = open(s->path, O_RDWR | O_NONBLOCK)) >= 0);
  TRACE(rcl_subscription_init, s, node, NULL, name, depth);
  free(name);
  return 0;
}

int rcl_subscription_fini(struct rcl_subscription* s) {
  unlink(s->path);
  close(s->descriptor);
  free(s->path);
  free(s->queue.samples);
  return 0;
}

int rcl_take(struct rcl_subscription* s, struct message* message, struct message_info* info) {
  struct sample sample = {0};
  while (read(s->descriptor, &sample, sizeof sample) > 0) queue_put(&s->queue, sample);
  bool taken = s->queue.size;
  if (taken) queue_get(&s->queue, &sample);
  *message = sample.message;
  if (info) *info = sample.info;
  TRACE_SINCE_HUMBLE(rmw_take, s, message, sample.info.source_time, taken);
  return taken ? 0 : TAKE_FAILED;
}

int rcl_take_loaned_message(struct rcl_subscription* s, struct message** message, struct message_info* info) {
  static __thread struct message loan;
  *message = &loan;
  return rcl_take(s, &loan, info);
}

int rcl_take_serialized_message(struct rcl_subscription* s, struct serialized* serialized, struct message_info* info) {
  struct message message;
  int result = rcl_take(s, &message, info);
  serialized->bytes->message = message;
  return result;
}

int rcl_timer_init(struct rcl_timer* timer, struct rcl_clock* clock, int64_t period) {
  *timer = (struct rcl_timer){clock, period, read_clock(CLOCK_MONOTONIC) + period};
  TRACE(rcl_timer_init, timer, period);
  return 0;
}

int rcl_timer_fini(struct rcl_timer* timer) { return 0; }

int rcl_timer_clock(struct rcl_timer* timer, struct rcl_clock** clock) {
  *clock = timer->clock;
  return 0;
}

// The periods that have passed are skipped.
int rcl_timer_call(struct rcl_timer* timer) {
  if (timer->canceled) return TIMER_CANCELED;
  int64_t now = read_clock(CLOCK_MONOTONIC);
  do timer->due += timer->period;
  while (timer->due < now);
  return 0;
}

#if DIALECT >= JAZZY
int rcl_timer_call_with_info(struct rcl_timer* timer) { return rcl_timer_call(timer); }
#endif
