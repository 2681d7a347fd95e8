// Makes a process's files, and tells how processes end. No descriptor stays open, since the program may close any.
#include "standin.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE = 4096, ADVICE_WIPE_ON_FORK = 18 };

static struct process* process;
static uint32_t process_number, last_ring;
static pid_t process_id;
static int* unforked;
// This is held while a file is made, so that no child inherits one that is half made.
static pthread_mutex_t making_files = PTHREAD_MUTEX_INITIALIZER;

// After mlockall, each new mapping counts against the program's limit on locked memory, but one that grows stays as it
// was. A file of -1 gives memory of this process's own.
void* map_unlocked(int file, size_t size) {
  void* page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);
  if (page == MAP_FAILED) return page;
  munlock(page, PAGE);
  void* whole = mremap(page, PAGE, size, MREMAP_MAYMOVE);
  if (whole == MAP_FAILED) munmap(page, PAGE);
  return whole;
}

// A file has another name until it is whole.
struct draft {
  char path[LONGEST_PATH];
  void* memory;
  size_t size;
};

static int discard(struct draft* d) {
  if (d->memory != MAP_FAILED) munmap(d->memory, d->size);
  unlink(d->path);
  return 0;
}

static int begin_file(struct draft* d, uint32_t number, size_t size) {
  // Going past this limit would kill the program.
  struct rlimit64 limit;
  if (getrlimit64(RLIMIT_FSIZE, &limit) || limit.rlim_cur < size) return 0;
  char name[32];
  snprintf(name, sizeof name, "draft-%u", number);
  path_in_run_directory(d->path, name);
  int file = open(d->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return 0;
  d->size = size;
  d->memory = map_unlocked(file, size);
  // With all its pages allocated, a full file system cannot fault the program later.
  int made = d->memory != MAP_FAILED && !fchmod(file, 0600) && !posix_fallocate64(file, 0, size);
  close(file);
  if (!made) return discard(d);
  *(struct header*)d->memory = (struct header){MAGIC, LAYOUT_VERSION, 0};
  return 1;
}

static int finish_file(struct draft* d, const char* name) {
  char path[LONGEST_PATH];
  path_in_run_directory(path, name);
  return !rename(d->path, path) || discard(d);
}

// A mapping keeps the lock once the descriptor is closed. It ends with the process or its program, and no child has it.
static int lock_for_life(const char* path) {
  int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return 0;
  void* page = flock(file, LOCK_EX | LOCK_NB) ? MAP_FAILED : mmap(NULL, PAGE, PROT_NONE, MAP_SHARED, file, 0);
  close(file);
  return page != MAP_FAILED && !madvise(page, PAGE, MADV_DONTFORK);
}

static uint32_t pid_namespace(void) {
  struct stat64 status;
  return stat64("/proc/self/ns/pid", &status) ? 0 : status.st_ino;
}

static int claim_life(void) {
  for (int i = 0; i < MOST_PROCESSES; i++) {
    if (!SWAP_IF(control->lives[i].pid, 0, getpid())) continue;
    STORE(control->lives[i].pid_namespace, pid_namespace());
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
  char name[32];
  uint32_t number = ADD(control->last_process, 1);
  if (!begin_file(&d, number, sizeof *process)) return 0;
  struct process* p = d.memory;
  p->life = life;
  write_identity(p);
  if (!lock_for_life(d.path)) return discard(&d);
  snprintf(name, sizeof name, "process-%u", number);
  if (!finish_file(&d, name)) return 0;
  process_number = number;
  process_id = getpid();
  STORE(process, p);
  return 1;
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

// Only a thread with a ring may ask.
int owns_its_rings(void) { return *unforked; }

static int have_process_file(void) {
  if (process) return 1;
  int life = mark_unforked() ? claim_life() : -1;
  if (life < 0) return 0;
  if (make_process_file(life)) return 1;
  STORE(control->lives[life].pid, 0);
  return 0;
}

static struct ring* make_ring_file(void) {
  struct draft d;
  char name[32];
  if (!have_process_file() || !begin_file(&d, process_number, sizeof(struct ring))) return NULL;
  snprintf(name, sizeof name, "ring-%u-%u", process_number, ++last_ring);
  return finish_file(&d, name) ? d.memory : NULL;
}

// The thread must be in a shelter.
struct ring* make_ring(void) {
  pthread_mutex_lock(&making_files);
  struct ring* ring = ADD(control->rings, 1) <= MOST_RINGS ? make_ring_file() : NULL;
  if (!ring) ADD(control->rings, -1);
  pthread_mutex_unlock(&making_files);
  // Page faults would otherwise slow every 64th call of the first lap, by several microseconds in a virtual machine.
  for (size_t at = 0; ring && at < sizeof *ring; at += PAGE) (void)((const volatile char*)ring)[at];
  return ring;
}

void note_driver_version(void) {
  int version;
  if (!process || LOAD(process->cuda) || !driver.cuDriverGetVersion) return;
  if (!driver.cuDriverGetVersion(&version)) STORE(process->cuda, version);
}

// A child of vfork shares this memory, but its end is not the process's.
void note_exit(int code) {
  if (LOAD(process) && process_id == getpid()) STORE(process->fate, FATE_ENDED | (code & 0xff) << 8);
}

// The first report holds, so that the end of a later program in the same process does not count.
void report_fate(int pid, uint32_t fate) {
  if (!LOAD(control)) return;
  for (struct life* life = control->lives; life < control->lives + MOST_PROCESSES; life++)
    if (LOAD(life->pid) == pid && LOAD(life->pid_namespace) == pid_namespace()) (void)SWAP_IF(life->fate, 0, fate);
}

// Other libraries' handlers may run in the child before ours does, so nothing is recorded in between.
static void before_fork(void) {
  set_inside(self.inside + 1);
  pthread_mutex_lock(&making_files);
}

static void after_fork(void) {
  pthread_mutex_unlock(&making_files);
  set_inside(self.inside - 1);
}

static void start_child(void) {
  int saved_errno = errno;
  if (process) munmap(process, sizeof *process);
  process = NULL;
  forget_parents_threads();
  forget_parents_brackets();
  forget_parents_stamps();
  after_fork();
  errno = saved_errno;
}

int follow_forks(void) { return pthread_atfork(before_fork, after_fork, start_child); }
