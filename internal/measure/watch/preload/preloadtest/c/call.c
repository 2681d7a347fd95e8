// Makes the call that a statement of the script describes.
#include "program.h"

#include <dlfcn.h>

static word variables[128];

// Room for the arrays and strings of one statement.
struct scratch { word words[1024] __attribute__((aligned(8))), *next; };

static void* reserve(struct scratch* s, size_t bytes) {
  void* memory = memset(s->next, 0, bytes);
  s->next += (bytes + 7) / 8 * 8 / sizeof(word);
  return memory;
}

static word invoke(struct step* s, long times) {
  static void (*announce)(struct step*);
  int nvtx = s->name[0] == 'n';
  if (!nvtx && !announce) announce = dlsym(driver(), "fake_announce");
  function f = nvtx ? nvtx_function(s->name) : driver_function(s->name);
  REQUIRE(f, "there is no %s", s->name);
  const word* a = s->arguments;
  word result = 0;
  while (times--) {
    if (!nvtx) announce(s);
    s->arrived = 0;
    errno = ERRNO_IN;
    result = f(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
    REQUIRE(errno == (nvtx ? ERRNO_IN : ERRNO_OUT), "errno was changed on the way out of %s", s->name);
    REQUIRE(nvtx || (s->arrived && (int)result == s->result), "%s did not reach the driver and return", s->name);
  }
  return result;
}

static void host_function(word data) { printf("called %lu\n", (unsigned long)data); }

static void stream_callback(word stream, int status, word data) {
  printf("called %lu on %lu with %d\n", (unsigned long)data, (unsigned long)stream, status);
}

static word value(char*** words, struct scratch* s) {
  char* w = *(*words)++;
  if (!strcmp(w, "device")) return DEVICE;
  if (!strcmp(w, "pinned")) return PINNED;
  if (!strcmp(w, "pageable")) return PAGEABLE;
  if (!strcmp(w, "unknown")) return UNKNOWN;
  if (!strcmp(w, "function")) return (word)host_function;
  if (!strcmp(w, "callback")) return (word)stream_callback;
  if (w[0] == '\'') return (word)(w + 1);
  if (w[0] == '$') return variables[(int)w[1]];
  if (w[0] == '&') return (word)&variables[(int)w[1]];
  if (w[0] == 'L') {
    wchar_t* wide = reserve(s, strlen(w) * sizeof *wide);
    mbstowcs(wide, w + 2, strlen(w));
    return (word)wide;
  }
  if (w[0] == '[') {
    word* array = reserve(s, 32 * sizeof *array);
    for (int i = 0; ***words != ']'; i++) array[i] = value(words, s);
    ++*words;
    return (word)array;
  }
  if (!strcmp(w, "attributes") || !strcmp(w, "payload")) {
    struct {
      uint16_t version, size;
      uint32_t unused[3], payload_type, reserved, payload[2];
      int32_t type;
      word message;
    }* a = reserve(s, sizeof *a);
    a->version = 2;
    a->size = sizeof *a;
    a->payload_type = w[0] == 'p' ? value(words, s) : 0;
    for (int half = 0; half < 2; half++) a->payload[half] = w[0] == 'p' ? value(words, s) : 0;
    a->type = value(words, s);
    a->message = value(words, s);
    return (word)a;
  }
  if (!strncmp(w, "kernel:", 7)) {
    word handle;
    invoke(&(struct step){"cuModuleGetFunction", {(word)&handle, 0, (word)(w + 7)}, 3}, 1);
    return handle;
  }
  REQUIRE(w[0] >= '0' && w[0] <= '9', "%s is no argument", w);
  return strtoull(w, NULL, 0);
}

char** make_call(char** words) {
  struct scratch scratch;
  scratch.next = scratch.words;
  struct step s = {*words++};
  long times = 1;
  char into = 0;
  while (*words && !strchr(";}", **words)) {
    const char* w = *words;
    if (*w == '\'' || !strchr(w, '=')) {
      s.arguments[s.count++] = value(&words, &scratch);
      continue;
    }
    REQUIRE(sscanf(w, "spin=%ld", &s.spin_us) || sscanf(w, "sleep=%ld", &s.sleep_us) ||
                sscanf(w, "gpu=%ld", &s.gpu_us) || sscanf(w, "on=%ld", &s.stream) ||
                sscanf(w, "result=%ld", &s.result) || sscanf(w, "times=%ld", &times) || sscanf(w, "into=%c", &into),
            "%s is no option", w);
    words++;
  }
  variables[(int)into] = invoke(&s, times);
  return words;
}
