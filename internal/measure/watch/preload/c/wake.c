// Tells who ended a thread's wait. The waker is the thread that signalled. The origin is the thread with GPU work whose
// signal or write led to it, directly or through threads that have none, and so shows how frames are handed on.
// The giver is the thread that signalled or wrote, if it may have had a result to hand over.
#include "standin.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

// Each slot holds the id of a thread, below some bits of the hash of an object or a channel.
enum { WAKE_SLOTS = 4096, TID_MASK = (1 << 22) - 1 };
static uint32_t wakers[WAKE_SLOTS], origins[WAKE_SLOTS], givers[WAKE_SLOTS];
static uint32_t given_at[WAKE_SLOTS];  // the lower half of the time
static int any_write_mattered;         // until then, no channel is worth its system calls

static uint32_t tag_of(word key) { return scatter(key) / WAKE_SLOTS << 22; }

static void put_thread(uint32_t* table, word key, int tid) {
  uint32_t* slot = &table[scatter(key) % WAKE_SLOTS];
  uint32_t value = tag_of(key) | tid;
  if (LOAD(*slot) != value) STORE(*slot, value);
}

static int thread_at(const uint32_t* table, word key) {
  uint32_t value = LOAD(table[scatter(key) % WAKE_SLOTS]);
  return (value & ~TID_MASK) == tag_of(key) ? value & TID_MASK : 0;
}

static int origin_to_pass_on(void) {
  self.passed_on = 1;
  return self.thread && self.thread->has_work ? thread_id() : self.origin;
}

int may_hold_result(void) { return self.spell || (self.thread && self.thread->has_work) || is_restless(); }

static RARE void note_gift(word key) {
  if (may_hold_result()) STORE(given_at[scatter(key) % WAKE_SLOTS], (uint32_t)now());
  put_thread(givers, key, may_hold_result() ? thread_id() : 0);
}

void note_wake(word object, enum waking how) {
  put_thread(wakers, object, thread_id());
  put_thread(origins, object, origin_to_pass_on());
  if (how != YIELDING) note_gift(object);
  if (how != GIVING) return;
  note_giving();
  if (!self.inside) begin_vigil();
}

// A thread that ends leaves what it has to the one that joins it.
void note_leaving(void) {
  if (may_hold_result()) note_gift((word)pthread_self());
}

// A gift stays, since all who wake from one broadcast have it. Another may have come since the thread woke.
struct gift gift_at(word key, int64_t woke) {
  int giver = thread_at(givers, key);
  int32_t age = (uint32_t)woke - LOAD(given_at[scatter(key) % WAKE_SLOTS]);
  return (struct gift){giver, age > 0 ? woke - age : woke};
}

// A channel is a number on which both ends of a pipe, an eventfd, a message queue or a socket agree.
enum { BY_INODE = 1, BY_DESCRIPTOR, BY_PORT, BY_PATH };
static word channel(int kind, uint64_t name) { return mix(name * 8 + kind) | 1; }

// The two ends of a pair of sockets have nothing in common that the kernel would tell.
enum { PAIRED_ENDS = 256 };
static struct { uint32_t inode, other; } paired_ends[PAIRED_ENDS];

void note_socket_pair(const int* ends) {
  struct stat64 status[2];
  if (fstat64(ends[0], &status[0]) || fstat64(ends[1], &status[1])) return;
  for (int i = 0; i < 2; i++) {
    STORE(paired_ends[status[i].st_ino % PAIRED_ENDS].other, status[1 - i].st_ino);
    STORE(paired_ends[status[i].st_ino % PAIRED_ENDS].inode, status[i].st_ino);
  }
}

union address {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
  struct sockaddr_un local;
};

static int is_loopback(const union address* a) {
  if (a->any.sa_family == AF_INET) return ntohl(a->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
  return IN6_IS_ADDR_LOOPBACK(&a->v6.sin6_addr);
}

// Another host may use the same port as a socket of this process, so only a write to loopback counts.
static word channel_at(const union address* a, socklen_t size, int writes) {
  if (a->any.sa_family == AF_INET || a->any.sa_family == AF_INET6)
    return !writes || is_loopback(a) ? channel(BY_PORT, a->v4.sin_port) : 0;
  if (a->any.sa_family != AF_UNIX || size <= offsetof(struct sockaddr_un, sun_path)) return 0;
  // An abstract name begins with a zero.
  uint64_t hash = a->local.sun_path[0];
  for (size_t i = 1; i < sizeof a->local.sun_path && a->local.sun_path[i]; i++)
    hash = hash * 131 + a->local.sun_path[i];
  return channel(BY_PATH, hash);
}

static word channel_of_socket(int socket, uint32_t inode, int writes) {
  if (LOAD(paired_ends[inode % PAIRED_ENDS].inode) == inode)
    return channel(BY_INODE, writes ? LOAD(paired_ends[inode % PAIRED_ENDS].other) : inode);
  union address a = {{0}};
  socklen_t size = sizeof a;
  if (writes ? getpeername(socket, &a.any, &size) : getsockname(socket, &a.any, &size)) return 0;
  return channel_at(&a, size, writes);
}

// It is zero for a device, and for a socket that leads out of the process.
static word channel_of(int descriptor, int writes) {
  struct stat64 status;
  if (fstat64(descriptor, &status) || S_ISCHR(status.st_mode)) return 0;
  if (S_ISSOCK(status.st_mode)) return channel_of_socket(descriptor, status.st_ino, writes);
  // All eventfds share one inode, which has no type.
  return status.st_mode & S_IFMT ? channel(BY_INODE, (uint32_t)status.st_ino) : channel(BY_DESCRIPTOR, descriptor);
}

// This comes before the write, since the reader may wake before that returns.
void note_write(int descriptor, const void* destination, size_t size) {
  int origin = origin_to_pass_on();
  note_giving();
  begin_vigil();
  if (!origin && !may_hold_result()) return;
  if (!LOAD(any_write_mattered)) STORE(any_write_mattered, 1);
  union address a = {{0}};
  if (destination) memcpy(&a, destination, size < sizeof a ? size : sizeof a);
  word key = destination ? channel_at(&a, size, 1) : channel_of(descriptor, 1);
  if (key && origin) put_thread(origins, key, origin);
  if (key) note_gift(key);
}

int waker_of(word object) { return thread_at(wakers, object); }

int origin_of_signal(word object) { return thread_at(origins, object); }

// A write is told only once, since those of other threads leave no trace.
int origin_of_input(int descriptor, int64_t woke, struct gift* gift) {
  word key = LOAD(any_write_mattered) ? channel_of(descriptor, 0) : 0;
  if (!key) return 0;
  int origin = thread_at(origins, key);
  *gift = gift_at(key, woke);
  if (origin) put_thread(origins, key, 0);
  if (gift->giver) put_thread(givers, key, 0);
  return origin;
}
