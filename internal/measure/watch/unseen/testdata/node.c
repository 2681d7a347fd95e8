// A process that does as it is told, a line at a time, and answers each line. It ends with its input.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void answer(const char* text) {
  puts(text);
  fflush(stdout);
}

static void* serve(void* unused) {
  char verb[16], path[4096];
  answer("ok");
  while (scanf("%15s %4095[^\n]", verb, path) == 2) {
    int ok = 0;
    if (!strcmp(verb, "load")) ok = dlopen(path, RTLD_NOW) != NULL;
    if (!strcmp(verb, "map")) ok = mmap(NULL, 1, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0) != MAP_FAILED;
    if (!strcmp(verb, "exec")) execl(path, path, (char*)NULL);
    if (!strcmp(verb, "hand-over")) {
      pthread_t next;
      pthread_create(&next, NULL, serve, NULL);
      pthread_exit(unused);
    }
    answer(ok ? "ok" : "failed");
  }
  exit(0);
}

int main(void) { serve(NULL); }
