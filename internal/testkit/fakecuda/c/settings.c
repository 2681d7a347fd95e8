// The test's side of the fake: a settings file and a file of counts, both beside the library.
#include "fake.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static char settings[4096] = "\n", counts_path[4096];
static int delay_file;
static struct {
  const char* call;
  long count;
} counts[128];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((constructor)) static void read_settings(void) {
  Dl_info self;
  char path[4096];
  if (!dladdr(settings, &self)) abort();
  snprintf(counts_path, sizeof counts_path, "%s.counts", self.dli_fname);
  snprintf(path, sizeof path, "%s.delay", self.dli_fname);
  delay_file = open(path, O_RDONLY | O_CLOEXEC);
  snprintf(path, sizeof path, "%s.settings", self.dli_fname);
  FILE* file = fopen(path, "r");
  if (!file) abort();
  settings[1 + fread(settings + 1, 1, sizeof settings - 2, file)] = 0;
  fclose(file);
}

static const char* find(const char* prefix, const char* name) {
  char key[128];
  int length = snprintf(key, sizeof key, "\n%s%s=", prefix, name);
  const char* at = strstr(settings, key);
  return at ? at + length : NULL;
}

double setting(const char* name, double fallback) {
  const char* value = find("", name);
  return value ? strtod(value, NULL) : fallback;
}

static long count(const char* call) {
  pthread_mutex_lock(&lock);
  int i = 0;
  while (counts[i].call && strcmp(counts[i].call, call)) i++;
  counts[i].call = call;
  long n = ++counts[i].count;
  pthread_mutex_unlock(&lock);
  return n;
}

int inject(const char* call) {
  long n = count(call);
  const char* from;
  if ((from = find("hang.", call)) && n >= atol(from))
    for (;;) pause();
  if ((from = find("crash.", call)) && n >= atol(from)) raise(SIGSEGV);
  if ((from = find("fail.", call)) && n >= atol(from)) return (int)setting("code", 999);
  if ((from = find("slow_us.", call))) usleep(atol(from));
  return OK;
}

void write_counts(void) {
  FILE* file = fopen(counts_path, "w");
  if (!file) return;
  for (int i = 0; counts[i].call; i++) fprintf(file, "%s %ld\n", counts[i].call, counts[i].count);
  fprintf(file, "context_flags %u\n", context_flags());
  fclose(file);
}

int64_t sync_delay_ns(void) {
  int64_t delay = 0;
  return delay_file >= 0 && pread(delay_file, &delay, sizeof delay, 0) == sizeof delay ? delay : 0;
}

int64_t now_ns(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000LL + t.tv_nsec;
}
