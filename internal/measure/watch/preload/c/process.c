// Makes a process's files for its recorder, and tells how processes end.
#include "standin.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ADVICE_WIPE_ON_FORK = 18 };

pthread_mutex_t making_files = PTHREAD_MUTEX_INITIALIZER;
struct troubles troubles;
static struct process* process;
static void* lock_page;  // NULL unless the present recorder has the process's file
static uint64_t process_token;
static pid_t process_id;
static int* unforked;

// A mapping keeps the lock once the descriptor is closed. It ends with the process or its program, and no child has it.
// The file is opened anew, since the recorder would share a lock on the descriptor that it gets.
static void* lock_for_life(int shared) {
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", shared);
  int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return NULL;
  void* page = flock(file, LOCK_EX | LOCK_NB) ? MAP_FAILED : mmap(NULL, PAGE, PROT_NONE, MAP_SHARED, file, 0);
  close(file);
  return page != MAP_FAILED && !madvise(page, PAGE, MADV_DONTFORK) ? page : NULL;
}

uint32_t pid_namespace(void) {
  struct stat64 status;
  return stat64("/proc/self/ns/pid", &status) ? 0 : status.st_ino;
}

static int claim_life(struct family* family) {
  for (int i = 0; i < MOST_PROCESSES; i++) {
    if (!SWAP_IF(family->lives[i].pid, 0, getpid())) continue;
    STORE(family->lives[i].pid_namespace, pid_namespace());
    return i;
  }
  return -1;
}

static void read_link(const char* path, char* text, size_t size) {
  if (readlink(path, text, size - 1) < 0) text[0] = 0;
}

static void write_identity(struct process* p) {
  p->pid = getpid();
  read_link("/proc/self/cwd", p->folder, sizeof p->folder);
  read_link("/proc/self/exe", p->program, sizeof p->program);
  for (int i = 0; i < entry_count; i++) strncpy(p->functions[i], entries[i].name, FUNCTION_NAME - 1);
  for (int i = 0; i < waiter_count; i++) strncpy(p->functions[entry_count + i], waiters[i].name, FUNCTION_NAME - 1);
  int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  if (read(file, p->command, sizeof p->command) < 0) p->command[0] = 0;
  close(file);
}

static int make_process_file(int life) {
  struct draft d;
  if (!begin_file(&d, sizeof *process)) return 0;
  struct process* p = d.memory;
  p->life = life;
  p->troubles = troubles;
  if (meeting.unrecorded_since) {
    p->joined_at = meeting.began;
    p->unrecorded = meeting.began - meeting.unrecorded_since;
  }
  write_identity(p);
  void* locked = lock_for_life(d.file);
  if (!locked) {
    discard(&d);
    return 0;
  }
  process_token = now();
  if (!finish_file(&d, process_token, PROCESS_FILE)) {
    munmap(locked, PAGE);
    return 0;
  }
  // Other threads may be writing to the last one, so this takes its address.
  if (process && mremap(p, sizeof *p, sizeof *p, MREMAP_MAYMOVE | MREMAP_FIXED, process) != MAP_FAILED) p = process;
  process_id = getpid();
  STORE(process, p);
  STORE(lock_page, locked);
  return 1;
}

struct process* process_file(void) { return LOAD(lock_page) && owns_its_rings() ? LOAD(process) : NULL; }

void give_up_process_file(void) {
  if (!lock_page || !owns_its_rings()) return;
  STORE(process->fate, FATE_LEFT);
  munmap(lock_page, PAGE);
  STORE(lock_page, NULL);
}

// A child that is made by a bare system call runs no handler. Since Linux 4.14, it finds this page wiped.
static int mark_unforked(void) {
  if (!unforked) {
    void* page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return 0;
    madvise(page, PAGE, ADVICE_WIPE_ON_FORK);
    unforked = page;
  }
  *unforked = 1;
  return 1;
}

// The process must have had a file.
int owns_its_rings(void) { return *unforked; }

static int have_process_file(void) {
  if (!is_recording()) return 0;
  if (lock_page) return 1;
  if (!mark_unforked()) return 0;
  if (!meeting.family) return make_process_file(0);
  int life = claim_life(meeting.family);
  if (life < 0) return 0;
  if (make_process_file(life)) return 1;
  STORE(meeting.family->lives[life].pid, 0);
  return 0;
}

// The thread must be in a shelter. It returns whether there is a new ring, for the present recorder.
int make_ring(struct thread* t) {
  struct draft d;
  pthread_mutex_lock(&making_files);
  int made = have_process_file() && begin_file(&d, sizeof *t->ring) && finish_file(&d, process_token, RING_FILE);
  if (made) {
    t->ring = d.memory;
    t->generation = generation;
  }
  pthread_mutex_unlock(&making_files);
  // Page faults would otherwise slow every 64th call of the first lap, by several microseconds in a virtual machine.
  for (size_t at = 0; made && at < sizeof *t->ring; at += PAGE) (void)((const volatile char*)t->ring)[at];
  return made;
}

void count_lost_call(void) {
  if (!is_recording()) return;
  if (meeting.family) ADD(meeting.family->lost_calls, 1);
  else if (LOAD(lock_page)) ADD(process->lost_calls, 1);
}

// A process that has a trouble may make no call that is recorded, so it gets its file here.
RARE void tell_troubles(void) {
  if (self.forking || !is_recording() || !(troubles.nvtx_yielded || troubles.ros || troubles.unwatched[0])) return;
  struct shelter shelter = take_shelter();
  pthread_mutex_lock(&making_files);
  if (have_process_file()) process->troubles = troubles;
  else count_lost_call();
  pthread_mutex_unlock(&making_files);
  leave_shelter(shelter);
}

void note_unwatched(const char* name) {
  memcpy(troubles.unwatched, name, strnlen(name, sizeof troubles.unwatched - 1) + 1);
  tell_troubles();
}

void note_driver_version(void) {
  int version;
  if (!process || LOAD(process->cuda) || !driver.cuDriverGetVersion) return;
  if (!driver.cuDriverGetVersion(&version)) STORE(process->cuda, version);
}

// A child of vfork shares this memory, but its end is not the process's.
void note_exit(int code) {
  if (LOAD(lock_page) && process_id == getpid()) STORE(process->fate, FATE_ENDED | (code & 0xff) << 8);
}

// The first report holds, so that the end of a later program in the same process does not count.
void report_fate(int pid, uint32_t fate) {
  struct family* family = LOAD(meeting.family);
  if (!family) return;
  for (struct life* life = family->lives; life < family->lives + MOST_PROCESSES; life++)
    if (LOAD(life->pid) == pid && LOAD(life->pid_namespace) == pid_namespace()) (void)SWAP_IF(life->fate, 0, fate);
}

// Other libraries' handlers may run in the child before ours does, so nothing is recorded in between.
static void before_fork(void) {
  set_inside(self.inside + 1);
  self.forking = 1;
  pthread_mutex_lock(&making_files);
}

static void after_fork(void) {
  pthread_mutex_unlock(&making_files);
  self.forking = 0;
  set_inside(self.inside - 1);
}

static void start_child(void) {
  int saved_errno = errno;
  if (process) munmap(process, sizeof *process);
  process = NULL;
  lock_page = NULL;
  meeting.unrecorded_since = 0;
  forget_parents_threads();
  start_members();
  forget_parents_brackets();
  forget_parents_stamps();
  after_fork();
  errno = saved_errno;
}

int follow_forks(void) { return pthread_atfork(before_fork, after_fork, start_child); }
