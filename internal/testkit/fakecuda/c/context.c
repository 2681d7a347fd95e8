// The device, its contexts, and the objects that they own.
#include "fake.h"

typedef struct Context {
  unsigned flags;
  int sticky;  // after a fault, every call returns it
  Object* objects;
} Context;

static int initialized;
static __thread Context* current;

static int enter_driver(const char* call) { return initialized ? inject(call) : NOT_INITIALIZED; }

int enter(const char* call) {
  if (!initialized) return NOT_INITIALIZED;
  if (!current) return INVALID_CONTEXT;
  if (current->sticky) return current->sticky;
  int status = inject(call);
  if (status >= 700 && status < 720) current->sticky = status;
  return status;
}

void* create(Kind kind, size_t size) {
  Object* o = malloc(sizeof *o);
  void* start;
  if (posix_memalign(&start, 256, size)) abort();
  *o = (Object){kind, memset(start, 0, size), size, current->objects};
  current->objects = o;
  return o->start;
}

int destroy(Kind kind, void* start) {
  for (Object** link = &current->objects; *link; link = &(*link)->next) {
    Object* o = *link;
    if (o->kind != kind || o->start != start) continue;
    *link = o->next;
    free(o->start);
    free(o);
    return OK;
  }
  return INVALID_VALUE;
}

int holds(Kind kind, const void* start, size_t size) {
  for (Object* o = current->objects; o; o = o->next) {
    size_t offset = (uintptr_t)start - (uintptr_t)o->start;
    if (o->kind == kind && offset < o->size && size <= o->size - offset) return 1;
  }
  return 0;
}

Object* objects(void) { return current->objects; }
unsigned context_flags(void) { return current->flags; }

API cuInit(unsigned flags) {
  int status = flags ? INVALID_VALUE : inject(__func__);
  initialized = status == OK;
  return status;
}

API cuDriverGetVersion(int* version) {
  *version = (int)setting("version", 12060);
  return OK;
}

API cuDeviceGet(int* device, int ordinal) {
  *device = 0;
  return ordinal ? INVALID_DEVICE : enter_driver(__func__);
}

API cuDeviceGetName(char* name, int size, int device) {
  snprintf(name, size, "Fake GPU");
  return device ? INVALID_DEVICE : enter_driver(__func__);
}

API cuDeviceGetAttribute(int* value, int attribute, int device) {
  switch (attribute) {
    case 13: *value = 1000000; break;
    case 16: *value = (int)setting("multiprocessors", 2); break;
    case 17: *value = (int)setting("watchdog", 0); break;
    case 18: *value = 1; break;
    case 19: *value = (int)setting("can_map_host", 1); break;
    case 38: *value = 1 << 18; break;
    case 75: *value = (int)setting("capability", 87) / 10; break;
    case 76: *value = (int)setting("capability", 87) % 10; break;
    default: return INVALID_VALUE;
  }
  return device ? INVALID_DEVICE : enter_driver(__func__);
}

API cuCtxCreate_v2(Context** context, unsigned flags, int device) {
  unsigned policy = flags & 7;
  int status = device ? INVALID_DEVICE : (policy & (policy - 1)) ? INVALID_VALUE : enter_driver(__func__);
  if (status) return status;
  *context = calloc(1, sizeof **context);
  **context = (Context){.flags = flags};
  current = *context;
  return OK;
}

API cuCtxDestroy_v2(Context* context) {
  if (!context) return INVALID_CONTEXT;
  Context* after = current == context ? NULL : current;
  current = context;
  int status = enter_driver(__func__);
  for (Object* o = context->objects; o; o = o->next)
    if (o->kind != MODULE) inject("left_to_the_context");
  write_counts();
  for (Object* o = context->objects; o; o = o->next)
    if (o->kind == STREAM) end_stream((Stream*)o->start);
  while (context->objects) destroy(context->objects->kind, context->objects->start);
  current = after;
  free(context);
  return status;
}

API cuCtxSetCurrent(Context* context) {
  current = context;
  return enter_driver(__func__);
}

API cuCtxSynchronize(void) {
  ENTER();
  for (Object* o = objects(); o; o = o->next)
    if (o->kind == STREAM) drain((Stream*)o->start);
  return OK;
}

// The real library exports these names too, with 32-bit sizes and pointers or other parameters.
#define OTHER_ABI(name)                                                \
  API name(void) {                                                     \
    fprintf(stderr, "fake libcuda: %s has another ABI\n", __func__);   \
    abort();                                                           \
  }
OTHER_ABI(cuCtxCreate)
OTHER_ABI(cuCtxCreate_v3)
OTHER_ABI(cuCtxDestroy)
OTHER_ABI(cuCtxSynchronize_v2)
OTHER_ABI(cuStreamDestroy)
OTHER_ABI(cuEventDestroy)
OTHER_ABI(cuStreamBeginCapture)
OTHER_ABI(cuMemAlloc)
OTHER_ABI(cuMemFree)
OTHER_ABI(cuMemHostGetDevicePointer)
OTHER_ABI(cuMemcpyHtoDAsync)
OTHER_ABI(cuMemcpyDtoHAsync)
