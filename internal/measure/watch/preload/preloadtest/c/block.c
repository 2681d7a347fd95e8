// Waits in one of the C library's functions, until a helper thread ends the wait.
#include "program.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

struct scene {
  const char* how;
  long us;
  int ends[2], holding, done;
  pthread_mutex_t mutex;
  pthread_rwlock_t rwlock;
  pthread_cond_t condition;
  sem_t semaphore;
};

#define IS(name) (!strcmp(s->how, name))

static void release(struct scene* s) {
  static char flood[1 << 20];
  if (IS("pthread_mutex_lock")) pthread_mutex_unlock(&s->mutex);
  if (IS("pthread_rwlock_rdlock")) pthread_rwlock_unlock(&s->rwlock);
  if (IS("write")) REQUIRE(recv(s->ends[1], flood, sizeof flood, MSG_DONTWAIT) > 0, "nothing was written");
  pthread_mutex_lock(&s->mutex);
  s->done = 1;
  pthread_mutex_unlock(&s->mutex);
  pthread_cond_signal(&s->condition);
  sem_post(&s->semaphore);
  syscall(SYS_futex, &s->done, FUTEX_WAKE_PRIVATE, 1);
  REQUIRE(write(s->ends[1], "", 1) == 1, "cannot write");
}

static void* help(void* scene) {
  struct scene* s = scene;
  if (IS("pthread_mutex_lock")) pthread_mutex_lock(&s->mutex);
  if (IS("pthread_rwlock_rdlock")) pthread_rwlock_wrlock(&s->rwlock);
  __atomic_store_n(&s->holding, 1, __ATOMIC_RELEASE);
  while (__atomic_load_n(&s->holding, __ATOMIC_ACQUIRE)) sched_yield();
  pass_time(0, s->us);
  release(s);
  return NULL;
}

static int sleep_by(struct scene* s) {
  struct timespec span = {s->us / 1000000, s->us % 1000000 * 1000};
  if (IS("nanosleep")) return !nanosleep(&span, NULL);
  if (IS("usleep")) return !usleep(s->us);
  if (IS("clock_nanosleep")) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += span.tv_sec + (until.tv_nsec + span.tv_nsec) / 1000000000;
    until.tv_nsec = (until.tv_nsec + span.tv_nsec) % 1000000000;
    return !clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, NULL);
  }
  if (IS("empty-poll")) return !poll(NULL, 0, s->us / 1000);
  if (IS("empty-select")) return !select(0, NULL, NULL, NULL, &(struct timeval){span.tv_sec, span.tv_nsec / 1000});
  return 0;
}

static int await_input(struct scene* s) {
  char byte;
  int in = s->ends[0];
  if (IS("read")) return read(in, &byte, 1) == 1;
  if (IS("readv")) return readv(in, &(struct iovec){&byte, 1}, 1) == 1;
  if (IS("recv")) return recv(in, &byte, 1, 0) == 1;
  if (IS("request")) return send(in, "", 1, 0) == 1 && recv(in, &byte, 1, 0) == 1;
  if (IS("poll")) return poll(&(struct pollfd){in, POLLIN}, 1, -1) == 1;
  if (IS("select")) {
    fd_set set;
    FD_ZERO(&set);
    FD_SET(in, &set);
    return select(in + 1, &set, NULL, NULL, NULL) == 1;
  }
  REQUIRE(IS("epoll_wait"), "%s is no way to block", s->how);
  struct epoll_event event = {EPOLLIN};
  int epoll = epoll_create1(0);
  return !epoll_ctl(epoll, EPOLL_CTL_ADD, in, &event) && epoll_wait(epoll, &event, 1, -1) == 1 && !close(epoll);
}

static int await_condition(struct scene* s) {
  struct timespec never = {0x7fffffff, 0};
  int error = pthread_mutex_lock(&s->mutex);
  while (!s->done && !error) {
    if (IS("pthread_cond_wait")) error = pthread_cond_wait(&s->condition, &s->mutex);
    else if (IS("pthread_cond_timedwait")) error = pthread_cond_timedwait(&s->condition, &s->mutex, &never);
    else error = pthread_cond_clockwait(&s->condition, &s->mutex, CLOCK_MONOTONIC, &never);
  }
  return !error && !pthread_mutex_unlock(&s->mutex);
}

static int await_helper(struct scene* s) {
  if (IS("pthread_join")) return 1;
  if (IS("pthread_mutex_lock")) return !pthread_mutex_lock(&s->mutex) && !pthread_mutex_unlock(&s->mutex);
  if (IS("pthread_rwlock_rdlock")) return !pthread_rwlock_rdlock(&s->rwlock);
  if (strstr(s->how, "pthread_cond")) return await_condition(s);
  if (IS("sem_wait")) return !sem_wait(&s->semaphore);
  if (IS("syscall")) return !syscall(SYS_futex, &s->done, FUTEX_WAIT_PRIVATE, 0, NULL) || errno == EAGAIN;
  if (IS("write")) return write(s->ends[0], "", 1) == 1;
  return await_input(s);
}

void block(const char* how, long us) {
  struct scene scene = {how, us, .mutex = PTHREAD_MUTEX_INITIALIZER, .rwlock = PTHREAD_RWLOCK_INITIALIZER}, *s = &scene;
  errno = ERRNO_IN;
  if (sleep_by(s)) {
    REQUIRE(errno == ERRNO_IN, "errno was changed by %s", how);
    return;
  }
  pthread_t helper;
  REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, s->ends) && !sem_init(&s->semaphore, 0, 0), "nothing to wait on");
  static const char filling[1 << 16];
  while (IS("write") && syscall(SYS_sendto, s->ends[0], filling, sizeof filling, MSG_DONTWAIT, NULL, 0) > 0) continue;
  REQUIRE(!pthread_create(&helper, NULL, help, s), "no thread");
  while (!__atomic_exchange_n(&s->holding, 0, __ATOMIC_ACQ_REL)) sched_yield();
  REQUIRE(await_helper(s), "%s failed", how);
  // Only a wait for the thread itself is to be seen.
  if (IS("pthread_join")) pthread_join(helper, NULL);
  else while (pthread_tryjoin_np(helper, NULL)) sched_yield();
  close(s->ends[0]);
  close(s->ends[1]);
}
