// Runs a script: program STYLE SCRIPT. The package's documentation describes the language.
#include "program.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

const char* style;
static char** arguments;
static __thread pthread_t threads[256];
static __thread int thread_count;
static __thread int64_t last_tick;

static char** after_block(char** words) {
  REQUIRE(*words && **words == '{', "a block must follow");
  int depth = 0;
  do {
    REQUIRE(*words, "a block does not end");
    depth += (**words == '{') - (**words == '}');
    words++;
  } while (depth);
  return words;
}

static void join(void) {
  while (thread_count) pthread_join(threads[--thread_count], NULL);
}

static void exec_block(char** words) {
  char* script = calloc(1, strlen(arguments[2]) * 3);
  for (char **w = words + 1, **end = after_block(words) - 1; w < end; w++) strcat(strcat(script, *w), " ");
  arguments[2] = script;
  execv("/proc/self/exe", arguments);
  abort();
}

static void wait_for_children(void) {
  for (int status; wait(&status) > 0;) REQUIRE(!WIFSIGNALED(status) || WTERMSIG(status) != SIGABRT, "a child aborted");
}

static void tick(long period_us) {
  last_tick = last_tick ? last_tick + period_us * 1000ll : now();
  sleep_until(last_tick);
}

static void touch_new_pages(long us) {
  enum { SIZE = 1 << 20, PAGE = 4096 };
  for (int64_t end = now() + us * 1000ll; now() < end;) {
    volatile char* pages = mmap(NULL, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < SIZE; i += PAGE) pages[i] = 1;
    munmap((void*)pages, SIZE);
  }
}

static void write_to_disk(long us) {
  static char block[64 << 10];
  int fd = open("written", O_WRONLY | O_CREAT | O_DSYNC, 0600);
  for (int64_t end = now() + us * 1000ll; now() < end;) REQUIRE(pwrite(fd, block, sizeof block, 0) > 0, "cannot write");
  close(fd);
}

static void pause_for_input(void) {
  puts("paused");
  for (char c; read(0, &c, 1) == 1 && c != '\n';) continue;
}

static void say_signal(int number) {
  char line[] = {'0' + number / 10, '0' + number % 10, '\n'};
  if (write(1, line, sizeof line) < 0) _exit(1);
}

static void report_signals(void) {
  struct sigaction action = {.sa_handler = say_signal, .sa_flags = SA_RESTART};
  sigfillset(&action.sa_mask);  // a later signal must not overtake this one
  for (int number = SIGHUP; number <= SIGTERM; number++) sigaction(number, &action, NULL);
}

static void detach(void) {
  setsid();
  clearenv();
  for (int fd = 0; fd < 1024; fd++) close(fd);
}

#define IS(keyword) (!strcmp(*words, keyword) && words++)

static void* run(void* statements) {
  char** words = statements;
  while (*words && **words != '}') {
    if (IS(";")) continue;
    if (IS("repeat")) {
      for (long n = atol(*words++); n > 0; n--) run(words + 1);
      words = after_block(words);
    } else if (IS("thread")) {
      REQUIRE(!pthread_create(&threads[thread_count++], NULL, run, words + 1), "no thread");
      words = after_block(words);
    } else if (IS("fork")) {
      if (!fork()) {
        thread_count = 0;
        run(words + 1);
        join();
        exit(0);
      }
      words = after_block(words);
    } else if (IS("block")) {
      block(words[0], atol(words[1]));
      words += 2;
    }
    else if (IS("realtime")) ((void (*)(void))dlsym(driver(), "fake_take_real_time"))();
    else if (IS("done")) printf("%lld\n", ((long long (*)(int))dlsym(driver(), "fake_done"))(atoi(*words++)));
    else if (IS("quit")) _exit(atoi(*words++));
    else if (IS("exec")) exec_block(words);
    else if (IS("join")) join();
    else if (IS("wait")) wait_for_children();
    else if (IS("sleep")) pass_time(0, atol(*words++));
    else if (IS("spin")) pass_time(atol(*words++), 0);
    else if (IS("touch")) touch_new_pages(atol(*words++));
    else if (IS("write")) write_to_disk(atol(*words++));
    else if (IS("tick")) tick(atol(*words++));
    else if (IS("pause")) pause_for_input();
    else if (IS("print")) puts(*words++);
    else if (IS("clock")) printf("%lld\n", (long long)now());
    else if (IS("name")) prctl(PR_SET_NAME, *words++);
    else if (IS("probe")) probe(*words++);
    else if (IS("extras")) printf("%d\n", ((int (*)(void))dlsym(driver(), "fake_extra_calls"))());
    else if (IS("detach")) detach();
    else if (IS("listen")) report_signals();
    else if (IS("raise")) raise(atoi(*words++));
    else if (IS("exit")) exit(atoi(*words++));
    else words = make_call(words);
  }
  return NULL;
}

int main(int argc, char** argv) {
  REQUIRE(argc >= 3, "usage: program STYLE SCRIPT");
  arguments = argv;
  style = argv[1];
  setlocale(LC_CTYPE, "C.UTF-8");
  setvbuf(stdout, NULL, _IOLBF, 0);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  char** words = calloc(strlen(argv[2]) + 1, sizeof *words);
  int count = 0;
  for (const char* c = argv[2]; *c;) {
    size_t length = strchr(";\n", *c) ? 1 : strcspn(c, " \t;\n");
    if (length) words[count++] = *c == '\n' ? ";" : strndup(c, length);
    c += length ? length : 1;
  }
  run(words);
  join();
  return 0;
}
