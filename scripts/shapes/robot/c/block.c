// What a frame blocks on besides the GPU: a map behind a mutex, a transform behind a condition, or a server's reply.
#include "robot.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/socket.h>

static const int64_t BRIEFLY = 1500 * MICROSECOND;

static struct queue requests = EMPTY_QUEUE;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t updated = PTHREAD_COND_INITIALIZER;
static atomic_int map_updates;  // odd while one is under way
static int latest_transform;
static int connections[LANES][2];

static int64_t longest_wait(void) { return is("fault", argument("block")) ? span("stall") : BRIEFLY; }

static void* update_map(void* unused) {
  for (;;) {
    pop(&requests);
    pthread_mutex_lock(&lock);
    map_updates++;
    sleep_for(longest_wait());
    map_updates++;
    pthread_mutex_unlock(&lock);
  }
  return NULL;
}

static void read_map(const struct frame* f) {
  int seen = map_updates;
  if (is_picked(f->index) && seen % 2 == 0) {
    push(&requests, f->index);
    while (map_updates == seen) sched_yield();
  }
  pthread_mutex_lock(&lock);
  pthread_mutex_unlock(&lock);
}

static void* update_transforms(void* unused) {
  for (;;) {
    int index = pop(&requests);
    sleep_for(longest_wait());
    pthread_mutex_lock(&lock);
    latest_transform = later(latest_transform, index);
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&updated);
  }
  return NULL;
}

static void look_up_transform(const struct frame* f) {
  int needed = is_picked(f->index) ? f->index : 0;
  if (needed) push(&requests, needed);
  pthread_mutex_lock(&lock);
  while (latest_transform < needed) pthread_cond_wait(&updated, &lock);
  pthread_mutex_unlock(&lock);
}

static void* serve(void* connection) {
  int end = *(int*)connection;
  for (int index; recv(end, &index, sizeof index, 0) > 0;) {
    sleep_for(is_picked(index) ? longest_wait() : BRIEFLY);
    CHECK(send(end, "", 1, 0) != 1);
  }
  return NULL;
}

// Threads that may ask at the same time have a connection each.
static void ask_server(const struct frame* f) {
  bool side_by_side = is("threads", "pool") || is("threads", "each-frame") || is("threads", "each-wait");
  int end = connections[side_by_side ? f->lane : 0][0];
  char reply;
  CHECK(send(end, &f->index, sizeof f->index, 0) != sizeof f->index);
  CHECK(recv(end, &reply, 1, 0) != 1);
}

void start_services(void) {
  if (is("block", "mutex")) spawn(update_map, NULL);
  if (is("block", "condition")) spawn(update_transforms, NULL);
  for (int i = 0; is("block", "socket") && i < LANES; i++) {
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, connections[i]));
    spawn(serve, &connections[i][1]);
  }
}

void block_at(const char* place, const struct frame* f) {
  if (!is("place", place)) return;
  if (is("block", "mutex")) read_map(f);
  if (is("block", "condition")) look_up_transform(f);
  if (is("block", "socket")) ask_server(f);
}
