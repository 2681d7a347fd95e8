// Allocations and copies.
#include "fake.h"

static int allocate(void** start, Kind kind, size_t size) {
  if (size == 0) return INVALID_VALUE;
  if (size > setting("largest_allocation", 1e9)) return OUT_OF_MEMORY;
  *start = memset(create(kind, size), 0xa5, size);  // fresh memory is not zero
  return OK;
}

static int is_pinned(const void* start, size_t size) {
  return holds(PINNED_MEMORY, start, size) || holds(MAPPED_MEMORY, start, size);
}

API cuMemAlloc_v2(void** start, size_t size) {
  ENTER();
  return allocate(start, DEVICE_MEMORY, size);
}

API cuMemFree_v2(void* start) {
  ENTER();
  return destroy(DEVICE_MEMORY, start);
}

API cuMemHostAlloc(void** start, size_t size, unsigned flags) {
  ENTER();
  return allocate(start, flags & 2 ? MAPPED_MEMORY : PINNED_MEMORY, size);
}

API cuMemFreeHost(void* start) {
  ENTER();
  return destroy(PINNED_MEMORY, start) && destroy(MAPPED_MEMORY, start) ? INVALID_VALUE : OK;
}

API cuMemHostGetDevicePointer_v2(void** device, void* host, unsigned flags) {
  ENTER();
  *device = host;
  return flags || !holds(MAPPED_MEMORY, host, 1) || !(context_flags() & 8) ? INVALID_VALUE : OK;
}

static void copy(Op* op) { memcpy(op->to, op->from ? op->from : op->data, op->size); }

static void copy_out(Op* op) {
  copy(op);
  if (inject("copy_out")) *(char*)op->to ^= 1;  // a flipped bit, which no call reports
}

static void fill(Op* op) { memset(op->to, (int)op->data[0], op->size); }

API cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t size, Stream* stream) {
  ENTER();
  if (!holds(DEVICE_MEMORY, to, size)) return INVALID_VALUE;
  if (is_pinned(from, size)) return enqueue(stream, (Op){copy, to, from, size}, NULL, 0);
  if (*capturing(stream)) return CAPTURE_UNSUPPORTED;
  return enqueue(stream, (Op){copy, to, NULL, size}, from, size);  // pageable memory is staged at once
}

API cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t size, Stream* stream) {
  ENTER();
  if (!holds(DEVICE_MEMORY, from, size)) return INVALID_VALUE;
  int status = enqueue(stream, (Op){copy_out, to, from, size}, NULL, 0);
  if (status == OK && !is_pinned(to, size)) drain(stream);  // "async" blocks on pageable memory
  return status;
}

API cuMemsetD8Async(void* to, unsigned char value, size_t size, Stream* stream) {
  ENTER();
  uint64_t data = value;
  if (!holds(DEVICE_MEMORY, to, size)) return INVALID_VALUE;
  return enqueue(stream, (Op){fill, to, NULL, size}, &data, sizeof data);
}
