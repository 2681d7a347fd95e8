// Records NVTX ranges and marks. Each copy of NVTX in the program loads the library that
// NVTX_INJECTION64_PATH names, and lets it fill tables of functions.
#include "standin.h"

#include <dlfcn.h>
#include <link.h>
#include <wchar.h>

enum { EXPORT_CALLBACKS = 1, MODULE_CORE = 1, MODULE_DOMAINS = 5 };
enum { ASCII = 1, WIDE = 2, REGISTERED = 3 };
enum { PAYLOAD_UINT64 = 1, PAYLOAD_INT64 = 2, PAYLOAD_UINT32 = 4, PAYLOAD_INT32 = 5 };
// What push and pop return when no tool is attached.
enum { DEPTH_NOT_TRACKED = -2 };

struct message {
  int32_t type;
  const void* value;
  int has_payload;
  int64_t payload;
};

struct attributes {
  uint16_t version, size;
  uint32_t category, color[2], payload_type, reserved;
  union { int64_t int64; uint32_t uint32; int32_t int32; } payload;
  int32_t message_type;
  const void* message;
};

static struct message make_message(int type, const void* value) { return (struct message){type, value}; }

static struct message message_of(const struct attributes* a) {
  if (!a || a->size < offsetof(struct attributes, message) + sizeof a->message) return make_message(0, NULL);
  struct message m = {a->message_type, a->message, .has_payload = 1};
  switch (a->payload_type) {
    case PAYLOAD_UINT64:
    case PAYLOAD_INT64: m.payload = a->payload.int64; break;
    case PAYLOAD_UINT32: m.payload = a->payload.uint32; break;
    case PAYLOAD_INT32: m.payload = a->payload.int32; break;
    default: m.has_payload = 0;
  }
  return m;
}

static const char* to_utf8(const wchar_t* wide, char* buffer) {
  char* out = buffer;
  for (; *wide && out + 4 <= buffer + LONGEST_NAME; wide++) {
    uint32_t c = *wide;
    int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
    *out++ = more ? (0xff80 >> more) | c >> 6 * more : c;
    while (more--) *out++ = 0x80 | (c >> 6 * more & 0x3f);
  }
  *out = 0;
  return buffer;
}

static int message_slot(struct thread* t, struct message m) {
  char buffer[LONGEST_NAME + 1];
  if (!m.value || m.type < ASCII || m.type > REGISTERED) return 0;
  const struct name* registered = m.value;
  if (m.type == REGISTERED) return text_slot(t, registered->key, registered->text);
  const char* text = m.type == WIDE ? to_utf8(m.value, buffer) : m.value;
  return text_slot(t, key_of_text(text), text);
}

// Each domain has a stack of its own, so its ranges need not nest with others. They get ids, made of
// the thread and their place in the stack. It returns 0 if there is no such range.
static uint64_t id_in_domain(struct thread* t, const void* domain, int kind) {
  int i = 0;
  while (i < DOMAINS && !(t->nests[i].domain == domain && t->nests[i].depth)) i++;
  if (i == DOMAINS && kind == RANGE_BEGIN)
    for (i = 0; i < DOMAINS && t->nests[i].depth;) i++;
  if (i == DOMAINS) return 0;
  t->nests[i].domain = domain;
  uint32_t depth = kind == RANGE_BEGIN ? ++t->nests[i].depth : t->nests[i].depth--;
  return 1ull << 63 | (uint64_t)thread_id() << 24 | i << 16 | depth;
}

static void record_event(int kind, const void* nest_in, uint64_t id, struct message m) {
  if (!is_awake()) return;
  int saved_errno = errno;
  struct thread* t = enter();
  if (t) {
    struct record r;
    begin_instant(t, &r, kind);
    r.object = nest_in ? id_in_domain(t, nest_in, kind) : id;
    if ((r.object || !nest_in) && room_or_drop(t)) {
      r.name = message_slot(t, m);
      r.on = m.has_payload;
      r.stream = m.payload;
      append(t, &r);
    }
    publish(t);
    leave();
  }
  errno = saved_errno;
}

static void mark(struct message m) { record_event(MARK, NULL, 0, m); }

static uint64_t start(struct message m) {
  static uint64_t last_id __attribute__((aligned(8)));
  uint64_t id = ADD(last_id, 1);
  record_event(RANGE_BEGIN, NULL, id, m);
  return id;
}

static void end(uint64_t id) {
  if (id) record_event(RANGE_END, NULL, id, make_message(0, NULL));
}

static int push_in(const void* domain, struct message m) {
  record_event(RANGE_BEGIN, domain, 0, m);
  return DEPTH_NOT_TRACKED;
}

static int domain_pop(const void* domain) {
  record_event(RANGE_END, domain, 0, make_message(0, NULL));
  return DEPTH_NOT_TRACKED;
}

static int push(struct message m) { return push_in(NULL, m); }
static int pop(void) { return domain_pop(NULL); }

// NVTX has three forms of each function. `hand_back` is `return`, or nothing for a function without a result.
#define FORMS(type, verb, hand_back)                                                        \
  static type verb##_ex(const struct attributes* a) { hand_back verb(message_of(a)); }      \
  static type verb##_ascii(const char* text) { hand_back verb(make_message(ASCII, text)); } \
  static type verb##_wide(const wchar_t* text) { hand_back verb(make_message(WIDE, text)); }
FORMS(void, mark, )
FORMS(uint64_t, start, return)
FORMS(int, push, return)

static void domain_mark(const void* domain, const struct attributes* a) { mark_ex(a); }
static uint64_t domain_start(const void* domain, const struct attributes* a) { return start_ex(a); }
static void domain_end(const void* domain, uint64_t id) { end(id); }
static int domain_push(const void* domain, const struct attributes* a) { return push_in(domain, message_of(a)); }

// The same text always gives the same handle, be it of a domain or a registered string.
static const void* handle_ascii(const char* text) {
  int saved_errno = errno;
  const void* handle = text ? remember(key_of_text(text), text) : NULL;
  errno = saved_errno;
  return handle;
}

static const void* handle_wide(const wchar_t* text) {
  char buffer[LONGEST_NAME + 1];
  return text ? handle_ascii(to_utf8(text, buffer)) : NULL;
}

static const void* register_ascii(const void* domain, const char* text) { return handle_ascii(text); }
static const void* register_wide(const void* domain, const wchar_t* text) { return handle_wide(text); }

// By NVTX's numbers for its functions. It turns those that are left out into no-ops.
enum { TABLE_SIZE = 14 };
static void* const core[TABLE_SIZE] = {
    [1] = mark_ex, mark_ascii, mark_wide, start_ex, start_ascii, start_wide, end, push_ex, push_ascii, push_wide, pop};
static void* const domains[TABLE_SIZE] = {
    [1] = domain_mark, domain_start, domain_end, domain_push, domain_pop,
    [10] = register_ascii, register_wide, handle_ascii, handle_wide};

struct callbacks {
  size_t size;
  int (*get_table)(int module, void**** table, unsigned* size);
};
typedef const struct callbacks* (*get_export)(uint32_t id);
typedef int (*initializer)(get_export);

static void fill(const struct callbacks* callbacks, int module, void* const* functions) {
  void*** table;
  unsigned size;
  if (!callbacks->get_table(module, &table, &size)) return;
  for (unsigned i = 1; i < size && i < TABLE_SIZE; i++)
    if (functions[i] && table[i]) *table[i] = functions[i];
}

// Without our variable, NVTX would have gone on to a tool that is preloaded or linked in.
static initializer other_tool(void) {
  initializer preloaded = libc_dlsym()(RTLD_DEFAULT, "InitializeInjectionNvtx2Preinject");
  initializer* linked = libc_dlsym()(RTLD_DEFAULT, "InitializeInjectionNvtx2_fnptr");
  dlerror();
  if (preloaded) return preloaded;
  return linked ? *linked : NULL;
}

// With this, LD_PRELOAD is the only variable that a service needs, and its environment stays as it was.
AS(getenv, char* wrapped_getenv(const char* name)) {
  static libc_function known;
  char* value = (char*)next(&known, "getenv")((word)name);
  const char* wanted = sizeof(word) == 8 ? "NVTX_INJECTION64_PATH" : "NVTX_INJECTION32_PATH";
  return value || name[0] != 'N' || strcmp(name, wanted) || !is_switched_on() ? value : own_object()->l_name;
}

EXPORT int InitializeInjectionNvtx2(get_export get) {
  int saved_errno = errno;
  int is_on = is_switched_on();
  initializer other = other_tool();
  errno = saved_errno;
  if (other) {
    STORE(troubles.nvtx_yielded, 1);
    tell_troubles();
    return other(get);
  }
  const struct callbacks* callbacks = get(EXPORT_CALLBACKS);
  if (!is_on || !callbacks || callbacks->size < sizeof *callbacks) return 0;
  fill(callbacks, MODULE_CORE, core);
  fill(callbacks, MODULE_DOMAINS, domains);
  return 1;
}
