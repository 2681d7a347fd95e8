// The ways in which the program reaches the driver and NVTX.
#include "program.h"

#include <dlfcn.h>
#include <pthread.h>

#ifdef LINKED
#define F(name, since) word name(PARAMETERS);
#include "functions.h"
#undef F
#define F(name, since) {#name, since, name},
#else
#define F(name, since) {#name, since, NULL},
#endif
static struct { const char* name; int since; function address; } functions[] = {
#include "functions.h"
};

void* driver(void) {
  static void* library;
  if (!library) library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) {
    puts("no driver");
    exit(1);
  }
  return library;
}

// Like the CUDA runtime, this asks cuGetProcAddress for itself first.
static void* by_proc_address(const char* name, int version) {
  int second = !strcmp(style, "proc-address-2");
  int (*get)(const char*, void**, int, uint64_t, int*) =
      dlsym(driver(), second ? "cuGetProcAddress_v2" : "cuGetProcAddress");
  void* address = NULL;
  int status;
  char base[64] = "";
  if (!get || get("cuGetProcAddress", (void**)&get, second ? 12000 : 11030, 0, &status)) return NULL;
  memcpy(base, name, strcspn(name, "_"));
  get(base, &address, version, strstr(name, "_pt") ? 2 : 0, &status);
  return address;
}

function driver_function(const char* name) {
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
    if (strcmp(functions[i].name, name)) continue;
    if (!functions[i].address)
      functions[i].address = strcmp(style, "dlsym") ? by_proc_address(name, functions[i].since) : dlsym(driver(), name);
    return functions[i].address;
  }
  return NULL;
}

static void print_lookup(const char* way, void* handle, const char* name) {
  dlerror();
  void* address = dlsym(handle, name);
  printf(" %s=%d,%d", way, address != NULL, dlerror() != NULL);
}

void probe(const char* name) {
  printf("%s", name);
  print_lookup("default", RTLD_DEFAULT, name);
  print_lookup("next", RTLD_NEXT, name);
  print_lookup("main", dlopen(NULL, RTLD_NOW), name);
  print_lookup("driver", driver(), name);
  printf(" proc-address=%d\n", by_proc_address(name, 13000) != NULL);
}

// In the order of NVTX's numbers for them.
static const char* const nvtx_names[2][16] = {
    {"", "MarkEx", "MarkA", "MarkW", "RangeStartEx", "RangeStartA", "RangeStartW", "RangeEnd", "RangePushEx",
     "RangePushA", "RangePushW", "RangePop"},
    {"", "DomainMarkEx", "DomainRangeStartEx", "DomainRangeEnd", "DomainRangePushEx", "DomainRangePop", "", "", "", "",
     "DomainRegisterStringA", "DomainRegisterStringW", "DomainCreateA", "DomainCreateW"}};
static function nvtx_functions[2][16], *nvtx_tables[2][16];

static int get_table(int module, function*** table, unsigned* size) {
  if (module != 1 && module != 5) return 0;
  for (int i = 1; i < 16; i++) nvtx_tables[module == 5][i] = &nvtx_functions[module == 5][i];
  *table = nvtx_tables[module == 5];
  *size = 16;
  return 1;
}

static const void* get_export(uint32_t id) {
  static const struct { size_t size; void* get_table; } callbacks = {sizeof callbacks, get_table};
  return id == 1 ? &callbacks : NULL;
}

static void load_nvtx_tool(void) {
  const char* path = getenv(sizeof(word) == 8 ? "NVTX_INJECTION64_PATH" : "NVTX_INJECTION32_PATH");
  void* tool = path ? dlopen(path, RTLD_LAZY) : NULL;
  int (*initialize)(void*) = tool ? dlsym(tool, "InitializeInjectionNvtx2") : NULL;
  if (initialize && !initialize(get_export)) dlclose(tool);
}

static word nothing(PARAMETERS) { return 0; }

function nvtx_function(const char* name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_nvtx_tool);
  for (int i = 0; i < 32; i++)
    if (nvtx_names[i / 16][i % 16] && !strcmp(nvtx_names[i / 16][i % 16], name + strlen("nvtx")))
      return nvtx_functions[i / 16][i % 16] ? nvtx_functions[i / 16][i % 16] : nothing;
  return NULL;
}
