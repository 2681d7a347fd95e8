// Arguments, chance, threads, queues and systemd.
#include "robot.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

static char** arguments;

void set_arguments(char** given) { arguments = given; }

const char* argument(const char* name) {
  size_t length = strlen(name);
  for (char** a = arguments; *a; a++)
    if (!strncmp(*a, name, length) && (*a)[length] == '=') return *a + length + 1;
  fprintf(stderr, "the argument %s=VALUE is missing\n", name);
  _exit(2);
}

bool is(const char* name, const char* value) { return !strcmp(argument(name), value); }

int number(const char* name) { return atoi(argument(name)); }

// A span is given in milliseconds.
int64_t span(const char* name) { return atof(argument(name)) * MILLISECOND; }

double chance(int purpose, int index) {
  uint64_t x = (uint64_t)number("seed") << 32 | purpose << 24 | index;
  for (int round = 0; round < 3; round++) x = (x ^ x >> 29) * 0x9e3779b97f4a7c15u;
  return (x >> 11) / (double)(UINT64_C(1) << 53);
}

bool is_picked(int index) {
  int every = number("every");
  int group = index / every;
  int pick = is("spread", "even") ? 0 : chance(0, group) * every;
  return group >= 3 && index % every == pick;
}

void spawn(void* (*function)(void*), void* argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, function, argument));
  CHECK(pthread_detach(thread));
}

void push(struct queue* q, int item) {
  pthread_mutex_lock(&q->lock);
  q->items[q->pushed++ % MOST_FRAMES] = item;
  pthread_mutex_unlock(&q->lock);
  pthread_cond_signal(&q->filled);
}

int pop(struct queue* q) {
  pthread_mutex_lock(&q->lock);
  while (q->popped == q->pushed) pthread_cond_wait(&q->filled, &q->lock);
  int item = q->items[q->popped++ % MOST_FRAMES];
  pthread_mutex_unlock(&q->lock);
  return item;
}

void notify_systemd(const char* state) {
  const char* path = getenv("NOTIFY_SOCKET");
  if (!path) return;
  // Like sd_watchdog_enabled, it leaves alone a watchdog that is another process's.
  const char* watched = getenv("WATCHDOG_PID");
  if (!strcmp(state, "WATCHDOG=1") && watched && atoi(watched) != getpid()) return;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  size_t length = strlen(path);
  CHECK(length >= sizeof address.sun_path);
  memcpy(address.sun_path, path, length);
  if (path[0] == '@') address.sun_path[0] = 0;
  int sender = socket(AF_UNIX, SOCK_DGRAM, 0);
  // If this fails, systemd acts on the silence.
  sendto(sender, state, strlen(state), 0, (struct sockaddr*)&address, sizeof address.sun_family + length);
  close(sender);
}
