// Gives each thread a ring at its first call, and takes it back when the thread ends or forks.
// Until then a process only reads one variable of its environment.
#include "standin.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CLAIM_INTERVAL = 5 * MILLISECOND };

static int directory_segment = -1;
static uint64_t token;
static NEAR struct directory* directory;
static NEAR int abandoned;
static pthread_key_t exit_key;
static struct ring* attached[RINGS];

static __thread struct {
  struct thread* thread;
  int inside;
} self __attribute__((tls_model("initial-exec")));

// This runs at the start, because the program may clear its environment later.
__attribute__((constructor)) static void read_environment(void) {
  char* rest = getenv("JETLAG_WATCH");
  if (!rest || directory_segment >= 0) return;
  int saved_errno = errno;
  directory_segment = strtol(rest, &rest, 10);
  token = strtoull(rest, NULL, 10);
  errno = saved_errno;
}

// Once jetlag has gone, the number may be that of another program's segment.
static void* attach(int segment, size_t size) {
  struct shmid_ds status;
  if (shmctl(segment, IPC_STAT, &status) || status.shm_segsz != size) return NULL;
  void* memory = shmat(segment, NULL, 0);
  if (memory == (void*)-1) return NULL;
  if (*(const uint64_t*)memory == token) return memory;
  shmdt(memory);
  return NULL;
}

static void end_thread(void* thread) {
  struct thread* t = thread;
  // The destructors of other keys may still call the driver, so wait one round.
  if (!t->exit_rounds++ && !pthread_setspecific(exit_key, t)) return;
  self.thread = NULL;
  abandon_brackets(t);
  if (t->ring) {
    STORE(attached[t->ring_index], NULL);
    shmdt(t->ring);
  }
  free(t);
}

static void start_child(void) {
  int saved_errno = errno;
  for (int i = 0; i < RINGS; i++) {
    if (attached[i]) shmdt(attached[i]);
    attached[i] = NULL;
  }
  if (self.thread) memset(self.thread, 0, sizeof *self.thread);
  forget_parents_brackets();
  errno = saved_errno;
}

static void attach_directory(void) {
  read_environment();  // another library's constructor may call the driver before ours has run
  struct directory* d = attach(directory_segment, sizeof *d);
  if (d && !pthread_key_create(&exit_key, end_thread) && !pthread_atfork(NULL, NULL, start_child)) STORE(directory, d);
}

static RARE struct directory* attach_directory_once(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  int saved_errno = errno;
  pthread_once(&once, attach_directory);
  errno = saved_errno;
  return directory;
}

// Returns NULL if nothing is to be recorded.
struct directory* open_directory(void) {
  struct directory* d = LOAD(directory);
  if (SELDOM(!d)) d = attach_directory_once();
  return SELDOM(!d) || SELDOM(LOAD(d->stopped) | LOAD(abandoned)) ? NULL : d;
}

// These are bare system calls, since the C library's would let the thread be cancelled here.
static void write_identity(struct ring* ring) {
  ring->pid = getpid();
  ring->tid = syscall(SYS_gettid);
  prctl(PR_GET_NAME, ring->thread_name);
  long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  syscall(SYS_read, file, ring->command, sizeof ring->command);
  syscall(SYS_close, file);
}

// Page faults would otherwise slow every 64th call of a ring's first lap, by several microseconds in a virtual
// machine. A program that starts a thread for each frame must not pay for a whole ring each time.
static void map_pages(const struct ring* ring) {
  enum { MOST_MAPPED = 8, PAGE = 4096 };
  static int mapped;
  if (LOAD(mapped) >= MOST_MAPPED) return;
  ADD(mapped, 1);
  for (size_t at = 0; at < sizeof *ring; at += PAGE) (void)((const volatile char*)ring)[at];
}

// Attaching comes first, because jetlag frees a claimed ring that nobody is attached to.
static void claim_ring(struct thread* t) {
  int64_t time = now();
  if (time < t->next_claim) return;
  t->next_claim = time + CLAIM_INTERVAL;
  for (int i = 0; i < RINGS; i++) {
    if (LOAD(directory->claimed[i])) continue;
    struct ring* ring = attach(directory->segments[i], sizeof *ring);
    if (!ring) return;
    if (SWAP_IF(directory->claimed[i], 0, 1)) {
      t->ring_index = i;
      attached[i] = ring;
      t->ring = ring;
      write_identity(ring);
      map_pages(ring);
      return;
    }
    shmdt(ring);
  }
}

static RARE void set_up_thread(void) {
  int saved_errno = errno;
  if (!self.thread) {
    self.thread = calloc(1, sizeof *self.thread);
    if (self.thread) pthread_setspecific(exit_key, self.thread);
  }
  if (!self.thread) {
    ADD(directory->ringless_calls, 1);
    leave();
  } else {
    self.thread->error = &errno;
    claim_ring(self.thread);
  }
  errno = saved_errno;
}

// Returns NULL for a call that is not to be recorded, such as one within another. Otherwise leave must follow.
struct thread* enter(void) {
  if (SELDOM(self.inside || !open_directory())) return NULL;
  self.inside = 1;
  if (SELDOM(!self.thread || !self.thread->ring)) set_up_thread();
  return self.thread;
}

// Only a thread between enter and leave may call this.
uint32_t sampling_end(void) { return LOAD(directory->sample_until); }

void leave(void) { self.inside = 0; }

// Ends recording in this process if jetlag has been killed.
RARE void stop_if_abandoned(const struct thread* t) {
  struct shmid_ds status;
  if (!shmctl(directory->segments[t->ring_index], IPC_STAT, &status) && status.shm_nattch == 1) STORE(abandoned, 1);
}

void note_unwatched(const char* name) {
  if (open_directory()) memcpy(directory->unwatched, name, strnlen(name, sizeof directory->unwatched - 1) + 1);
}
