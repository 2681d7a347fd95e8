// The memory that the program shares with jetlag. layout.go mirrors it, and it is the same on
// every architecture.
#pragma once
#include <stdint.h>

enum { RINGS = 128, CAPACITY = 1 << 14, NAME_SLOTS = 2048, TEXT_PART = 52 };

// The values of calls.Kind, and one kind that only the ring knows.
enum {
  LAUNCH, GRAPH_LAUNCH, COPY, MEMSET, ALLOC, FREE, SYNC_DEVICE, SYNC_STREAM, SYNC_EVENT, QUERY,
  RANGE_BEGIN, RANGE_END, MARK,
  TEXT = 255
};

// The values of calls.Flags.
enum { ASYNC = 1, TO_DEVICE = 2, TO_HOST = 4, PAGEABLE = 8, PINNED = 16, CAPTURED = 32, NOT_READY = 64, FAILED = 128 };

// This marks a thread that was off the CPU without sleeping. It is added to cpu_before, as the flags are used up.
#define PREEMPTED ((int64_t)1 << 62)

// A record is a call, or a part of a text. A text fills the slot `name`, to which later calls of
// the thread refer; its parts are numbered in `flags`. Slot 0 stays empty.
struct record {
  union {
    struct __attribute__((packed, aligned(4))) {
      int64_t start, end, bytes;
      uint64_t object;
      int64_t cpu, cpu_before;
      float device_ms;
    };
    char text[TEXT_PART];
  };
  uint32_t dropped;  // by this thread so far
  uint8_t kind, flags;
  uint16_t held;  // nanoseconds for which the stand-in held the call up before its start
  uint16_t api, name;
} __attribute__((aligned(8)));

// A ring belongs to one thread and is a segment of its own. A program that locks its memory thus
// pays only for the rings it uses, and the kernel's count of attachments tells when a thread has gone.
struct ring {
  uint64_t token;
  char pad0[120];
  // The records from `ready` to `written` are finished calls that may yet be added to.
  uint32_t written, ready, dropped;
  char pad1[116];
  uint32_t read;
  char pad2[124];
  int32_t pid, tid;
  char thread_name[16], command[3688];
  struct record records[CAPACITY];
};

// This turns nanoseconds into the unit of sample_until, which is about a second.
enum { SAMPLE_UNTIL_SHIFT = 30 };

struct directory {
  uint64_t token;
  uint32_t stopped;
  // Work is timed on the GPU until then. jetlag keeps moving it on, so that it runs out if jetlag is killed.
  uint32_t sample_until;
  int32_t segments[RINGS];
  uint32_t claimed[RINGS];
  uint32_t ringless_calls, nvtx_yielded;
  char unwatched[64];  // the name of a function that the program got without a wrapper
};
