// The two functions of NVTX that the robot calls, so that it builds without the CUDA toolkit. In your own program,
// include NVIDIA's <nvtx3/nvToolsExt.h> instead.
//
// They work as NVIDIA's do. A profiler names its library in a variable of the environment, and that library fills in a
// table of functions. With no profiler, they do nothing.
#pragma once

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

// These numbers are NVTX's own.
enum { NVTX_CALLBACKS = 1, NVTX_CORE = 1, NVTX_RANGE_PUSH_A = 9, NVTX_RANGE_POP = 11, NVTX_CORE_SIZE = 16 };

typedef void (*nvtx_function)(void);
static nvtx_function nvtx_functions[NVTX_CORE_SIZE];

static int nvtx_get_table(int module, nvtx_function*** table, unsigned* size) {
  static nvtx_function* slots[NVTX_CORE_SIZE];
  if (module != NVTX_CORE) return 0;
  for (int i = 0; i < NVTX_CORE_SIZE; i++) slots[i] = &nvtx_functions[i];
  *table = slots;
  *size = NVTX_CORE_SIZE;
  return 1;
}

static const void* nvtx_get_export(uint32_t id) {
  static const struct {
    size_t size;
    int (*get_table)(int, nvtx_function***, unsigned*);
  } callbacks = {sizeof callbacks, nvtx_get_table};
  return id == NVTX_CALLBACKS ? &callbacks : NULL;
}

__attribute__((constructor)) static void nvtx_load_profiler(void) {
  const char* path = getenv(sizeof(void*) == 8 ? "NVTX_INJECTION64_PATH" : "NVTX_INJECTION32_PATH");
  void* profiler = path ? dlopen(path, RTLD_LAZY) : NULL;
  if (!profiler) return;
  int (*initialize)(const void* (*)(uint32_t)) = dlsym(profiler, "InitializeInjectionNvtx2");
  if (initialize) initialize(nvtx_get_export);
}

static void nvtxRangePushA(const char* name) {
  int (*push)(const char*) = (int (*)(const char*))nvtx_functions[NVTX_RANGE_PUSH_A];
  if (push) push(name);
}

static void nvtxRangePop(void) {
  int (*pop)(void) = (int (*)(void))nvtx_functions[NVTX_RANGE_POP];
  if (pop) pop();
}
