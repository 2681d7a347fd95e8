// Finds the driver that the program has loaded, and keeps each wrapper's target.
#include "standin.h"

#include <dlfcn.h>
#include <link.h>

struct driver driver;
static void* exports[MOST_ENTRIES];
static NEAR void* targets[2 * MOST_ENTRIES];

dlsym_function libc_dlsym(void) {
  static dlsym_function found;
  if (!LOAD(found)) STORE(found, (dlsym_function)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC));
  return found;
}

static struct code driver_code;

void note_code(struct code* c, const struct dl_phdr_info* object) {
  for (const ElfW(Phdr)* p = object->dlpi_phdr; p < object->dlpi_phdr + object->dlpi_phnum; p++) {
    if (p->p_type != PT_LOAD || !(p->p_flags & PF_X)) continue;
    STORE(c->start, object->dlpi_addr + p->p_vaddr);
    STORE(c->size, p->p_memsz);
  }
}

static int note_if_driver(struct dl_phdr_info* object, size_t size, void* unused) {
  const char* slash = strrchr(object->dlpi_name, '/');
  if (strncmp(slash ? slash + 1 : object->dlpi_name, "libcuda.so", strlen("libcuda.so"))) return 0;
  note_code(&driver_code, object);
  return 1;
}

// A thread's waits matter from the time that the driver is loaded, which may be long before its first recorded call.
void notice_driver(void) {
  if (!has_driver() && dl_iterate_phdr(note_if_driver, NULL)) notice_python();
  if (has_driver() && is_recording()) STORE(follows_waits, 1);
}

int has_driver(void) { return LOAD(driver_code.size) != 0; }

int is_in_driver(const void* address) { return holds(&driver_code, address); }

word current_context(void) {
  word context = 0;
  return driver.cuCtxGetCurrent && !driver.cuCtxGetCurrent(&context) ? context : 0;
}

// A hand-made loader of the driver may have a variable of the same name.
static void* next_function(const char* name) {
  Dl_info info;
  void* symbol = NULL;
  void* address = libc_dlsym()(RTLD_NEXT, name);
  if (address && !is_in_driver(address)) dladdr1(address, &info, &symbol, RTLD_DL_SYMENT);
  return symbol && ELF32_ST_TYPE(((const ElfW(Sym)*)symbol)->st_info) == STT_OBJECT ? NULL : address;
}

// All is looked up at once, so that no later call waits for the loader's lock. Threads that race
// here write the same values. The handle is never closed, which keeps the addresses good.
static void find_driver(int mode) {
  static int found;
  if (LOAD(found)) return;
  dlsym_function find = libc_dlsym();
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | mode);
  if (library) {
    notice_driver();
#define FIND(name) driver.name = find(library, #name)
    FIND(cuPointerGetAttributes);
    FIND(cuMemHostGetFlags);
    FIND(cuFuncGetName);
    FIND(cuKernelGetName);
    FIND(cuStreamIsCapturing);
    FIND(cuCtxGetCurrent);
    FIND(cuDriverGetVersion);
    FIND(cuStreamCreate);
    FIND(cuStreamDestroy_v2);
    FIND(cuEventQuery);
    FIND(cuEventCreate);
    FIND(cuEventRecord);
    FIND(cuEventElapsedTime);
    FIND(cuEventDestroy_v2);
    for (int i = 0; i < entry_count; i++) {
      exports[i] = find(library, entries[i].name);
      // Another library that wraps the driver may come between.
      void* next = next_function(entries[i].name);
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
  (void)SWAP_IF(targets[wrapper], NULL, next_function(entries[wrapper / 2].name));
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
