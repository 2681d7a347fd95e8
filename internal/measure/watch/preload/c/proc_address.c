// cuGetProcAddress takes a plain name, a version and flags, and picks one of the function's variants.
#include "standin.h"

enum { NEWEST_KNOWN_VERSION = 13020, WANT_PER_THREAD = 2 };

static int is_variant(int entry, const char* name, size_t length) {
  const char* full = entries[entry].name;
  return !strncmp(full, name, length) && (full[length] == 0 || full[length] == '_');
}

// A version newer than the table may select a variant with other arguments.
static int is_known_variant(function f, const word* a, void* address) {
  if ((int)a[3] <= NEWEST_KNOWN_VERSION) return 1;
  void* known = NULL;
  word again[MOST_ARGUMENTS + 1] = {0, a[1], (word)&known, NEWEST_KNOWN_VERSION, a[4]};
  return !forward(f, again) && known == address;
}

static void* wrap_variant(function f, const word* a, void* address) {
  const char* name = (const char*)a[1];
  size_t length = strlen(name);
  int likeliest = -1;
  for (int i = 0; i < entry_count; i++) {
    if (!is_variant(i, name, length)) continue;
    const struct entry* e = &entries[i];
    if (address == drivers_export(i) || address == e->wrappers[0] || address == e->wrappers[1]) return wrap(i, address);
    // A driver need not hand out the addresses that it exports. Newer variants come later in the table.
    if (e->since <= (int)a[3] && (!e->per_thread || a[4] & WANT_PER_THREAD)) likeliest = i;
  }
  if (likeliest < 0) return address;
  if (is_known_variant(f, a, address)) return wrap(likeliest, address);
  note_unwatched(name);
  return address;
}

RARE int get_proc_address(function f, const word* a) {
  int result = forward(f, a);
  int saved_errno = errno;
  void** address = (void**)a[2];
  if (!result && a[1] && address && *address) *address = wrap_variant(f, a, *address);
  errno = saved_errno;
  return result;
}
