// rclcpp, or rclpy if PYTHON is set.
#include "client.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MOST_WORKS = 256, MOST_THREADS = 16 };

struct node {
  struct rcl_node handle;
  struct rcl_clock clock;
  bool intra_process;
  atomic_bool busy;
};

struct publisher {
  struct rcl_publisher handle;
  struct node* node;
  const char* topic;
};

// A work is what the executor can run. The kinds are in the order in which it prefers them.
enum kind { TIMER, SUBSCRIPTION, INTRA_PROCESS };
struct work {
  enum kind kind;
  struct node* node;
  const char* topic;
  bool ready;
  struct rcl_timer timer;
  struct rcl_subscription subscription;
  struct rcl_guard guard;
  pthread_mutex_t lock;  // of the buffer
  struct queue buffer;
  struct sample dequeued;
  callback run;  // its address names the callback in tracepoints
  void* data;
};

static struct work works[MOST_WORKS];
static atomic_int work_count;
static struct rcl_guard interrupt;
static atomic_bool canceled;
static pthread_mutex_t waiting = PTHREAD_MUTEX_INITIALIZER;

static void wake(void) { rcl_trigger_guard_condition(&interrupt); }

static void cancel(void) {
  canceled = true;
  wake();
}

static struct node* make_node(const char* name, bool intra_process) {
  if (!interrupt.descriptor) rcl_guard_condition_init(&interrupt);
  struct node* node = calloc(1, sizeof *node);
  node->intra_process = intra_process && !PYTHON;
  rcl_node_init(&node->handle, name);
  rcl_clock_init(ROS_TIME, &node->clock);
  return node;
}

static struct publisher* make_publisher(struct node* node, const char* topic, size_t depth) {
  struct publisher* publisher = malloc(sizeof *publisher);
  *publisher = (struct publisher){.node = node, .topic = topic};
  rcl_publisher_init(&publisher->handle, &node->handle, topic, depth);
  return publisher;
}

// The executor sees it once it has been counted.
static struct work* begin_work(enum kind kind, struct node* node, const char* topic, callback run, void* data) {
  REQUIRE(work_count < MOST_WORKS);
  struct work* w = &works[work_count];
  *w = (struct work){kind, node, topic, .lock = PTHREAD_MUTEX_INITIALIZER, .run = run, .data = data};
  return w;
}

static void subscribe(struct node* node, const char* topic, size_t depth, callback run, void* data) {
  struct work* w = begin_work(SUBSCRIPTION, node, topic, run, data);
  rcl_subscription_init(&w->subscription, &node->handle, topic, depth);
  work_count++;
  if (PYTHON) return;
  if (node->intra_process) {
    struct work* intra = begin_work(INTRA_PROCESS, node, topic, run, data);
    rcl_guard_condition_init(&intra->guard);
    intra->buffer = (struct queue){calloc(depth, sizeof(struct sample)), depth};
    TRACE_SINCE_IRON(rclcpp_buffer_to_ipb, &intra->buffer, &intra->lock);
    TRACE(rclcpp_subscription_callback_added, intra, &intra->run);
    TRACE(rclcpp_subscription_init, &w->subscription, intra);
    work_count++;
  }
  TRACE(rclcpp_subscription_init, &w->subscription, w);
  TRACE(rclcpp_subscription_callback_added, w, &w->run);
}

static struct rcl_timer* make_timer(struct node* node, int64_t period, callback run, void* data) {
  static struct rcl_clock steady = {STEADY_TIME};
  struct work* w = begin_work(TIMER, node, NULL, run, data);
  rcl_timer_init(&w->timer, PYTHON ? &node->clock : &steady, period);
  if (!PYTHON) TRACE(rclcpp_timer_callback_added, &w->timer, &w->run);
  if (!PYTHON) TRACE(rclcpp_timer_link_node, &w->timer, &node->handle);
  work_count++;
  return &w->timer;
}

static void enqueue(struct work* w, struct message message) {
  pthread_mutex_lock(&w->lock);
  __attribute__((unused)) size_t size = w->buffer.size, place = queue_put(&w->buffer, (struct sample){message});
  TRACE_SINCE_IRON(rclcpp_ring_buffer_enqueue, &w->buffer, place, size + 1, size == w->buffer.depth);
  pthread_mutex_unlock(&w->lock);
  rcl_trigger_guard_condition(&w->guard);
}

static size_t backlog_of(struct work* w) {
  pthread_mutex_lock(&w->lock);
  size_t size = w->buffer.size;
  pthread_mutex_unlock(&w->lock);
  return size;
}

static void dequeue(struct work* w) {
  pthread_mutex_lock(&w->lock);
  __attribute__((unused)) size_t place = queue_get(&w->buffer, &w->dequeued);
  TRACE_SINCE_IRON(rclcpp_ring_buffer_dequeue, &w->buffer, place, w->buffer.size);
  pthread_mutex_unlock(&w->lock);
  if (backlog_of(w)) rcl_trigger_guard_condition(&w->guard);
}

static void publish(struct publisher* publisher, struct message message) {
  if (publisher->node->intra_process) {
    size_t others;
    rcl_publisher_get_subscription_count(&publisher->handle, &others);
    TRACE_SINCE_IRON(rclcpp_intra_publish, &publisher->handle, &message);
    for (struct work* w = works; w < works + work_count; w++) {
      if (w->kind != INTRA_PROCESS || strcmp(w->topic, publisher->topic)) continue;
      enqueue(w, message);
      others--;
    }
    if (!others) return;
  }
  rcl_publish(&publisher->handle, &message);
}

// Returns how long the executor may wait for the work's sake, or -1.
static int64_t add_to_wait_set(struct work* w, struct pollfd* poll) {
  *poll = (struct pollfd){-1, POLLIN};
  if (w->node->busy) return -1;
  if (w->kind == TIMER) {
    int64_t left = w->timer.due - read_clock(CLOCK_MONOTONIC);
    return w->timer.canceled ? -1 : left > 0 ? left : 0;
  }
  poll->fd = w->kind == SUBSCRIPTION ? w->subscription.descriptor : w->guard.descriptor;
  if (DIALECT >= JAZZY && backlog_of(w)) rcl_trigger_guard_condition(&w->guard);
  return w->subscription.queue.size || backlog_of(w) ? 0 : -1;
}

static bool is_ready(struct work* w, const struct pollfd* poll) {
  eventfd_t triggers;
  if (w->kind == INTRA_PROCESS && poll->revents) eventfd_read(poll->fd, &triggers);
  if (w->node->busy) return false;
  if (w->kind == TIMER) return !w->timer.canceled && w->timer.due <= read_clock(CLOCK_MONOTONIC);
  return w->kind == INTRA_PROCESS ? backlog_of(w) : poll->revents || w->subscription.queue.size;
}

static void wait_for_work(void) {
  if (!PYTHON) TRACE_SINCE_HUMBLE(rclcpp_executor_wait_for_work, -1);
  int count = work_count;
  struct pollfd polls[count + 1];
  int64_t timeout = -1;
  for (int i = 0; i < count; i++) {
    int64_t longest = add_to_wait_set(&works[i], &polls[i]);
    if (longest >= 0 && (timeout < 0 || longest < timeout)) timeout = longest;
  }
  polls[count] = (struct pollfd){interrupt.descriptor, POLLIN};
  rcl_wait(&(struct rcl_wait_set){polls, count + 1}, timeout);
  eventfd_t triggers;
  if (polls[count].revents) eventfd_read(interrupt.descriptor, &triggers);
  for (int i = 0; i < count; i++) works[i].ready = is_ready(&works[i], &polls[i]);
}

static int call_timer(struct rcl_timer* timer) {
#if DIALECT >= JAZZY
  if (!PYTHON) return rcl_timer_call_with_info(timer);
#endif
  return rcl_timer_call(timer);
}

static struct work* next_ready(void) {
  if (!PYTHON) TRACE_SINCE_HUMBLE(rclcpp_executor_get_next_ready);
  for (enum kind kind = TIMER; kind <= INTRA_PROCESS; kind++) {
    for (struct work* w = works; w < works + work_count; w++) {
      if (w->kind != kind || !w->ready || w->node->busy) continue;
      w->ready = false;
      if (kind == TIMER && !PYTHON && call_timer(&w->timer)) continue;
      if (kind == INTRA_PROCESS) dequeue(w);
      w->node->busy = true;
      return w;
    }
  }
  return NULL;
}

// It returns NULL once the executor is canceled.
static struct work* next_work(void) {
  pthread_mutex_lock(&waiting);
  struct work* w = NULL;
  while (!canceled && !(w = next_ready())) wait_for_work();
  pthread_mutex_unlock(&waiting);
  return w;
}

// A message that was also delivered within the process is taken, and then dropped.
static bool take(struct work* w, struct sample* sample) {
  *sample = w->dequeued;
  if (w->kind == TIMER) return !PYTHON || !call_timer(&w->timer);
  if (w->kind == INTRA_PROCESS) return true;
  if (rcl_take(&w->subscription, &sample->message, &sample->info)) return false;
  return !w->node->intra_process || sample->info.sender != getpid();
}

static void execute(struct work* w) {
  struct sample sample;
  bool taken = take(w, &sample);
  if (PYTHON) wake();
  if (taken) {
    if (!PYTHON) TRACE(callback_start, &w->run, w->kind == INTRA_PROCESS);
    w->run(w->data, sample.message.number);
    if (!PYTHON) TRACE(callback_end, &w->run);
  }
  w->node->busy = false;
  wake();
}

static void* take_turns(void* unused) {
  for (struct work* w; (w = next_work());) execute(w);
  return NULL;
}

// In rclpy, one thread waits, and hands the work to a pool.
static int pool_pipe[2];

static void* serve_pool(void* unused) {
  for (struct work* w; read(pool_pipe[0], &w, sizeof w) > 0;) execute(w);
  return NULL;
}

static void feed_pool(void) {
  for (struct work* w; (w = next_work());) REQUIRE(write(pool_pipe[1], &w, sizeof w) > 0);
  close(pool_pipe[1]);
}

static void spin(int threads) {
  bool has_pool = PYTHON && threads;
  int others = has_pool ? threads : threads - 1;
  pthread_t ids[MOST_THREADS];
  REQUIRE(threads <= MOST_THREADS && (!has_pool || !pipe(pool_pipe)));
  for (int i = 0; i < others; i++) REQUIRE(!pthread_create(&ids[i], NULL, has_pool ? serve_pool : take_turns, NULL));
  if (has_pool) feed_pool();
  else take_turns(NULL);
  for (int i = 0; i < others; i++) pthread_join(ids[i], NULL);
  canceled = false;
}

const struct client client = {make_node, make_publisher, subscribe, make_timer, publish, spin, wake, cancel};
