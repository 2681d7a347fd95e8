// Reads a call's arguments: its stream, its kernel, its size, and the memory at each end of a copy.
#include "standin.h"

enum { ATTRIBUTE_MEMORY_TYPE = 2, OPERAND_POINTER = 1 };
// CUmemorytype, and what the driver says of memory that is not its own.
enum { MEMORY_FOREIGN, MEMORY_HOST, MEMORY_DEVICE, MEMORY_ARRAY, MEMORY_UNIFIED, MEMORY_UNKNOWN };

// The driver's structures, as far as they matter.
struct launch_config { unsigned dimensions[7]; word stream; };
struct place { unsigned type; word host, device, array; };
struct copy_2d { struct { size_t x, y; struct place place; size_t pitch; } from, to; size_t width, height; };
struct copy_3d {
  struct { size_t x, y, z, level; struct place place; word context; size_t pitch, rows; } from, to;
  size_t width, height, depth;
};
struct batched_3d {
  struct { unsigned type; word pointer, rest[3]; } from, to;
  size_t width, height, depth;
  unsigned order, flags;
};

word stream_of(const struct entry* e, const word* a) {
  word stream = e->shape == LAUNCH_CONFIG && a[1] ? ((const struct launch_config*)a[1])->stream : a[e->stream];
  return !stream && e->per_thread ? STREAM_PER_THREAD : stream;
}

static uint32_t memory_generation = 1;

void forget_memory_types(void) { ADD(memory_generation, 1); }

// The driver is asked, because it also page-locks memory in ways that no wrapper sees. What it
// says of its own memory holds until something is freed.
static unsigned memory_type(struct thread* t, word pointer) {
  struct known_pointer* known = &t->pointers[scatter(pointer) % KNOWN_POINTERS];
  uint32_t generation = LOAD(memory_generation);
  if (known->pointer == pointer && known->generation == generation) return known->type;
  unsigned type = MEMORY_FOREIGN;
  int attribute = ATTRIBUTE_MEMORY_TYPE;
  void* answer = &type;
  if (!driver.cuPointerGetAttributes || driver.cuPointerGetAttributes(1, &attribute, &answer, pointer))
    return MEMORY_UNKNOWN;
  if (type != MEMORY_FOREIGN) *known = (struct known_pointer){pointer, generation, type};
  return type;
}

static int pageable_flag(struct thread* t, word host) {
  unsigned flags;
  if (driver.cuPointerGetAttributes) return memory_type(t, host) == MEMORY_FOREIGN ? PAGEABLE : 0;
  return driver.cuMemHostGetFlags && driver.cuMemHostGetFlags(&flags, host) == ERROR_INVALID_VALUE ? PAGEABLE : 0;
}

static int pointer_flags(struct thread* t, word pointer, int if_host) {
  unsigned type = memory_type(t, pointer);
  if (type == MEMORY_FOREIGN) return if_host | PAGEABLE;
  return type == MEMORY_HOST ? if_host : 0;
}

static int unified_flags(struct thread* t, word to, word from) {
  return pointer_flags(t, to, TO_HOST) | pointer_flags(t, from, TO_DEVICE);
}

static int place_flags(struct thread* t, const struct place* p, int if_host) {
  if (p->type == MEMORY_HOST) return if_host | pageable_flag(t, p->host);
  return p->type == MEMORY_UNIFIED ? pointer_flags(t, p->device, if_host) : 0;
}

// A batch is one call, with the bytes of all its copies and the direction of its first.
static void describe_batch(struct thread* t, struct record* r, const word* to, const word* from,
                           const size_t* sizes, size_t count) {
  for (size_t i = 0; i < count; i++) r->amount += sizes[i];
  if (count && sizes[0]) r->flags |= unified_flags(t, to[0], from[0]);
}

// Extents in an array count elements of a size that is not known here.
static void describe_batch_3d(struct thread* t, struct record* r, const struct batched_3d* copies, size_t count) {
  for (const struct batched_3d* c = copies; c < copies + count; c++) {
    if (c->from.type != OPERAND_POINTER || c->to.type != OPERAND_POINTER) continue;
    if (!r->amount) r->flags |= unified_flags(t, c->to.pointer, c->from.pointer);
    r->amount += (int64_t)c->width * c->height * c->depth;
  }
}

void describe(struct thread* t, struct record* r, const struct entry* e, const word* a) {
  word mask = e->narrow ? UINT32_MAX : UINTPTR_MAX;
  if (e->kind == WAIT_EVENT && is_captured(r->stream)) r->flags |= CAPTURED;  // it has just joined a capture
  r->amount = (uint64_t)(a[e->size] & mask) * (e->rows ? a[e->rows] & mask : 1) << e->unit_shift;
  // The driver accepts any pointer for a copy of nothing.
  if (e->host && r->amount) r->flags |= pageable_flag(t, a[e->host]);
  if (e->narrow || !a[1]) return;  // the old structures differ
  if (e->kind == NEW_STREAM) r->stream = *(const word*)a[1];
  const struct copy_2d* flat = (const struct copy_2d*)a[1];
  const struct copy_3d* deep = (const struct copy_3d*)a[1];
  switch (e->shape) {
    case UNIFIED:
      if (r->amount) r->flags |= unified_flags(t, a[1], a[2]);
      break;
    case LAUNCH_LIST: r->object = *(const word*)a[1]; break;
    case COPY_2D:
      r->amount = (int64_t)flat->width * flat->height;
      if (r->amount)
        r->flags |= place_flags(t, &flat->from.place, TO_DEVICE) | place_flags(t, &flat->to.place, TO_HOST);
      break;
    case COPY_3D:
      r->amount = (int64_t)deep->width * deep->height * deep->depth;
      if (r->amount)
        r->flags |= place_flags(t, &deep->from.place, TO_DEVICE) | place_flags(t, &deep->to.place, TO_HOST);
      break;
    case BATCH: describe_batch(t, r, (const word*)a[1], (const word*)a[2], (const size_t*)a[3], a[4]); break;
    case BATCH_3D: describe_batch_3d(t, r, (const struct batched_3d*)a[2], a[1]); break;
    case ONE_OF_BATCH_3D: describe_batch_3d(t, r, (const struct batched_3d*)a[1], 1); break;
    case RANGES:
      for (size_t i = 0; i < a[3]; i++) r->amount += ((const size_t*)a[2])[i];
      break;
    case STREAM_IN_THIRD:
      if (a[3] && *(const word*)a[3]) r->stream = *(const word*)a[3];
      break;
  }
}
