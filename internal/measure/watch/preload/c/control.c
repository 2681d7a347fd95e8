// Finds the run directory. Every process maps its file control, which also shows from outside that it is watched.
#include "standin.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

NEAR struct control* control;
static NEAR int abandoned;
static char run_directory[LONGEST_PATH - 64];

void path_in_run_directory(char* path, const char* name) {
  snprintf(path, LONGEST_PATH, "%s/%.48s", run_directory, name);
}

static int open_control(void) {
  char path[LONGEST_PATH];
  path_in_run_directory(path, "control");
  return open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
}

static int is_unlocked(int file) { return !flock(file, LOCK_SH | LOCK_NB); }

static struct control* map_control(int file) {
  struct stat64 status;
  if (is_unlocked(file) || fstat64(file, &status) || status.st_size < (int)sizeof(struct header)) return NULL;
  struct control* c = mmap(NULL, sizeof *c, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (c == MAP_FAILED) return NULL;
  if (c->header.magic == MAGIC) {
    if (c->header.version == LAYOUT_VERSION && status.st_size == sizeof *c) return c;
    STORE(c->header.refused_version, LAYOUT_VERSION);
  }
  munmap(c, sizeof *c);
  return NULL;
}

// NVTX also loads the stand-in where LD_PRELOAD was lost. It then comes after the C library, and sees no call.
static int is_preloaded(void) { return find_next("getenv") != NULL; }

static void attach(void) {
  const char* directory = getenv("JETLAG_WATCH");
  if (!directory || strlen(directory) >= sizeof run_directory || !is_preloaded()) return;
  strcpy(run_directory, directory);
  int file = open_control();
  if (file < 0) return;
  struct control* c = map_control(file);
  close(file);
  if (!c || follow_forks()) return;
  STORE(control, c);
  report_fate(getpid(), FATE_REPLACED);
  notice_driver();
}

// This runs at the start, because the program may clear its environment later. Another library's
// constructor may call the driver even earlier.
__attribute__((constructor)) static RARE void attach_once(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  struct shelter shelter = take_shelter();
  pthread_once(&once, attach);
  leave_shelter(shelter);
}

int is_recording(void) {
  if (SELDOM(!LOAD(control))) attach_once();
  return !SELDOM(!control) && !SELDOM(LOAD(control->stopped) | LOAD(abandoned));
}

// Ends recording in this process if jetlag has been killed. A file that cannot be opened proves nothing.
RARE void stop_if_abandoned(void) {
  struct shelter shelter = take_shelter();
  int file = open_control();
  if (file >= 0) {
    if (is_unlocked(file)) STORE(abandoned, 1);
    close(file);
  }
  leave_shelter(shelter);
}

void note_unwatched(const char* name) {
  if (is_recording()) memcpy(control->unwatched, name, strnlen(name, sizeof control->unwatched - 1) + 1);
}

// The C library's functions for files would let the thread be cancelled, and some are wrapped.
struct shelter take_shelter(void) {
  struct shelter shelter = {errno, self.inside, 0};
  set_inside(1);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shelter.cancel_state);
  return shelter;
}

void leave_shelter(struct shelter shelter) {
  pthread_setcancelstate(shelter.cancel_state, NULL);
  set_inside(shelter.inside);
  errno = shelter.error;
}
