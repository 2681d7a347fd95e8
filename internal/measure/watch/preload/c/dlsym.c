// Answers dlsym for the wrapped names: with a wrapper where the driver has the function, and with
// nothing where only the stand-in has it. All other names go straight to the C library.
#include "standin.h"

#include <dlfcn.h>
#include <link.h>

static int may_be_drivers(const char* name) {
  return name && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
}

int entry_named(const char* name) {
  if (may_be_drivers(name))
    for (int i = 0; i < entry_count; i++)
      if (!strcmp(name, entries[i].name)) return i;
  return -1;
}

static const struct link_map* object_at(const void* address) {
  Dl_info info;
  void* object;
  return dladdr1(address, &info, &object, RTLD_DL_LINKMAP) ? object : NULL;
}

static int loaded_before_us(const void* caller) {
  const struct link_map* theirs = object_at(caller);
  const struct link_map* object = object_at(entries);
  while (object && object != theirs) object = object->l_prev;
  return object != NULL;
}

// A plug-in's default scope includes the libraries that it brought along.
void* find_near(const void* caller, const char* name) {
  const struct link_map* object = object_at(caller);
  void* plugin = object && !loaded_before_us(caller) ? dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!plugin) return NULL;
  void* address = libc_dlsym()(plugin, name);
  dlclose(plugin);
  return address;
}

static void* answer(void* handle, const char* name) {
  int entry = entry_named(name);
  int saved_errno = errno;
  void* address = libc_dlsym()(handle, name);
  if (address == entries[entry].wrappers[0]) {
    address = handle == RTLD_DEFAULT ? find_near(__builtin_return_address(0), name) : NULL;
    // This comes last, to leave its message for dlerror if it fails.
    if (!address) address = libc_dlsym()(RTLD_NEXT, name);
  }
  if (address && address == drivers_export(entry)) address = wrap(entry, address);
  errno = saved_errno;
  return address;
}

dlsym_function choose_dlsym(void* handle, const char* name, const void* caller) {
  if (may_be_drivers(name)) notice_driver();
  if (entry_named(name) < 0) return libc_dlsym();
  // RTLD_NEXT needs an answer of ours only where it would find our export with nothing behind it.
  if (handle == RTLD_NEXT && (!loaded_before_us(caller) || libc_dlsym()(RTLD_NEXT, name))) return libc_dlsym();
  return answer;
}
