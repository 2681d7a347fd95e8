// Finds the driver that the program has loaded, and keeps each wrapper's target.
#include "standin.h"

#include <dlfcn.h>

#if defined __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#elif defined __aarch64__
#define FIRST_GLIBC "GLIBC_2.17"
#else
#define FIRST_GLIBC "GLIBC_2.4"
#endif

struct driver driver;
static void* exports[MOST_ENTRIES];
static NEAR void* targets[2 * MOST_ENTRIES];

dlsym_function libc_dlsym(void) {
  static dlsym_function found;
  if (!LOAD(found)) STORE(found, (dlsym_function)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC));
  return found;
}

// All is looked up at once, so that no later call waits for the loader's lock. Threads that race
// here write the same values. The handle is never closed, which keeps the addresses good.
static void find_driver(int mode) {
  static int found;
  if (LOAD(found)) return;
  dlsym_function find = libc_dlsym();
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | mode);
  if (library) {
#define FIND(name) driver.name = find(library, #name)
    FIND(cuPointerGetAttributes);
    FIND(cuMemHostGetFlags);
    FIND(cuFuncGetName);
    FIND(cuKernelGetName);
    FIND(cuStreamIsCapturing);
    FIND(cuCtxGetCurrent);
    FIND(cuEventCreate);
    FIND(cuEventRecord);
    FIND(cuEventElapsedTime);
    FIND(cuEventDestroy_v2);
    for (int i = 0; i < entry_count; i++) {
      exports[i] = find(library, entries[i].name);
      // Another library that wraps the driver may come between.
      void* next = find(RTLD_NEXT, entries[i].name);
      (void)SWAP_IF(targets[2 * i], NULL, next ? next : exports[i]);
    }
    STORE(found, 1);
  }
  dlerror();
}

void* drivers_export(int entry) {
  find_driver(RTLD_NOLOAD);
  return exports[entry];
}

static RARE function find_target(int wrapper) {
  int saved_errno = errno;
  find_driver(RTLD_NOLOAD);
  (void)SWAP_IF(targets[wrapper], NULL, libc_dlsym()(RTLD_NEXT, entries[wrapper / 2].name));
  dlerror();
  // The export may have displaced a plug-in's stub, which would now have loaded the driver.
  if (!LOAD(targets[wrapper])) find_driver(0);
  errno = saved_errno;
  return LOAD(targets[wrapper]);
}

function target_of(int wrapper) {
  function f = LOAD(targets[wrapper]);
  return SELDOM(!f) ? find_target(wrapper) : f;
}

// Returns a wrapper that calls exactly this address, or else the address itself.
void* wrap(int entry, void* address) {
  const function* wrappers = entries[entry].wrappers;
  if (address == wrappers[0] || address == wrappers[1]) return address;
  for (int spare = 0; spare < 2; spare++) {
    if (spare) (void)SWAP_IF(targets[2 * entry + 1], NULL, address);
    if (LOAD(targets[2 * entry + spare]) == address) return wrappers[spare];
  }
  note_unwatched(entries[entry].name);
  return address;
}
