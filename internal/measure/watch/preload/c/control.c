// Finds a recorder: a jetlag that has a locked file control in a run directory. While there is none, the stand-in is
// dormant. It has no thread of its own, so the program's calls look again, once a second.
#include "standin.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOOK_INTERVAL = SECOND };
// Even the coarse clock costs more than a dormant call, so a thread reads it only after so many calls.
enum { CALLS_WHILE_BUSY = 64, CALLS_AFTER_A_PAUSE = 4 };

NEAR struct control* control;
NEAR int recording;
NEAR uint32_t generation;
struct meeting meeting;

// jetlag watch names its run directory to the program that it starts, which then goes to no other.
static char watchers_directory[LONGEST_PATH], agents_directory[LONGEST_PATH];
static int switched_on;
static NEAR uint32_t next_look;  // in about a millisecond's units, which wrap

static uint32_t coarse_now(void) { return read_clock(CLOCK_MONOTONIC_COARSE) >> 20; }

static void* map_family(int directory) {
  struct stat64 status;
  int file = openat(directory, "family", O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return NULL;
  int is_whole = !fstat64(file, &status) && status.st_size == sizeof(struct family);
  void* family = is_whole ? map_unlocked(file, sizeof(struct family)) : MAP_FAILED;
  close(file);
  return family == MAP_FAILED ? NULL : family;
}

static void stop_recording(void) {
  if (!recording) return;
  STORE(recording, 0);
  STORE(follows_waits, 0);
  give_up_process_file();
  meeting.unrecorded_since = meeting.seen_at;
}

// Other threads may be reading the last control, so the next takes its address.
static void start_recording(const char* path, int directory, int file) {
  stop_recording();
  void* page = mmap(control, sizeof *control, PROT_READ, MAP_SHARED | (control ? MAP_FIXED : 0), file, 0);
  if (page == MAP_FAILED) return;
  if (path != meeting.directory) strcpy(meeting.directory, path);
  meeting.family = path == watchers_directory ? map_family(directory) : NULL;
  meeting.is_agents = path == agents_directory;
  meeting.began = now();
  STORE(control, (struct control*)page);
  ADD(generation, 1);
  STORE(recording, 1);
}

// Returns whether the directory has a recorder. One of another version is told so, if the program has made a call.
static int meet_at(const char* path, int directory, int after_call) {
  static uint64_t refused;
  struct control theirs;
  int file = openat(directory, "control", O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return 0;
  int is_control = pread(file, &theirs, sizeof theirs, 0) == sizeof theirs && theirs.header.magic == MAGIC;
  int is_live = is_control && flock(file, LOCK_SH | LOCK_NB) && !theirs.stopped;
  int is_ours = is_control && recording && theirs.id == control->id;
  if (is_ours && !is_live) stop_recording();
  if (is_live && !is_ours && theirs.header.version == LAYOUT_VERSION) start_recording(path, directory, file);
  if (is_live && after_call && theirs.header.version != LAYOUT_VERSION && theirs.id != refused) {
    refused = theirs.id;
    hand_over(connect_in(directory, theirs.id), 0, NO_FILE, -1);
  }
  close(file);
  if (is_live) meeting.seen_at = now();
  return is_live;
}

static int meet_in(const char* path, int only_own, int after_call) {
  struct stat64 status;
  int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (directory < 0) return 0;
  int is_trusted = !only_own || (!fstat64(directory, &status) && status.st_uid == geteuid());
  int found = is_trusted && meet_at(path, directory, after_call);
  close(directory);
  return found;
}

// jetlag watch --pid makes a link for each process that it wants, where any user could. A child that is forked from
// such a process stays with it.
static int meet_by_pid(void) {
  if (recording && !meeting.is_agents && meet_in(meeting.directory, 1, 1)) return 1;
  char path[64];
  snprintf(path, sizeof path, "/dev/shm/jetlag-watch-%u-%d", pid_namespace(), getpid());
  return meet_in(path, 1, 1);
}

// A directory that cannot be opened proves nothing: the process may have dropped its rights since it came.
static void look_around(int after_call) {
  if (pthread_mutex_trylock(&making_files)) return;
  if (recording && LOAD(control->stopped)) stop_recording();
  if (watchers_directory[0]) meet_in(watchers_directory, 0, after_call);
  else if (!after_call || !meet_by_pid()) meet_in(agents_directory, 0, after_call);
  if (after_call && !recording && !meeting.unrecorded_since) meeting.unrecorded_since = now();
  if (after_call) STORE(next_look, coarse_now() + (LOOK_INTERVAL >> 20));
  pthread_mutex_unlock(&making_files);
  notice_driver();
  tell_troubles();
}

static void find_agents_directory(void) {
  const char* socket = getenv("JETLAG_AGENT");
  if (!socket || !*socket) socket = "/run/jetlag/agent.sock";
  const char* slash = strrchr(socket, '/');
  // The program may change its working folder later.
  char here[LONGEST_PATH / 2];
  const char* base = socket[0] != '/' && getcwd(here, sizeof here) ? here : "";
  snprintf(agents_directory, LONGEST_PATH, "%s/%.*sprograms", base, slash ? (int)(slash + 1 - socket) : 0, socket);
}

// NVTX also loads the stand-in where LD_PRELOAD was lost. It then comes after the C library, and sees no call.
static int is_preloaded(void) { return find_next("getenv") != NULL; }

static void set_up(void) {
  const char* off = getenv("JETLAG_OFF");
  const char* watcher = getenv("JETLAG_WATCH");
  if ((off && *off && strcmp(off, "0")) || !is_preloaded() || follow_forks()) return;
  snprintf(watchers_directory, LONGEST_PATH, "%s", watcher ? watcher : "");
  find_agents_directory();
  STORE(next_look, coarse_now() - (LOOK_INTERVAL >> 20));
  set_up_spells();
  start_members();
  STORE(switched_on, 1);
  // Having control mapped shows from outside that a process is watched.
  look_around(0);
  report_fate(getpid(), FATE_REPLACED);
}

// This runs at the start, because the program may clear its environment later. Another library's
// constructor may call the driver even earlier.
__attribute__((constructor)) static RARE void set_up_once(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  struct shelter shelter = take_shelter();
  pthread_once(&once, set_up);
  leave_shelter(shelter);
}

int is_switched_on(void) {
  if (SELDOM(!LOAD(switched_on))) set_up_once();
  return LOAD(switched_on);
}

int is_recording(void) { return !SELDOM(!LOAD(recording) || LOAD(control->stopped)); }

static RARE void look_if_due(void) {
  uint32_t time = coarse_now();
  self.calls_to_clock = time == self.clock_read ? CALLS_WHILE_BUSY : CALLS_AFTER_A_PAUSE;
  self.clock_read = time;
  if (self.inside) return;
  if (!is_switched_on()) {
    self.calls_to_clock = INT32_MAX;
    return;
  }
  int is_due = LOAD(next_look) - time - 1 > (uint32_t)(LOOK_INTERVAL >> 20);
  if (!is_due && LOAD(recording) == is_recording()) return;
  struct shelter shelter = take_shelter();
  look_around(1);
  leave_shelter(shelter);
}

int is_awake(void) {
  if (SELDOM(--self.calls_to_clock < 0)) look_if_due();
  return is_recording();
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
