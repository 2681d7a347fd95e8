// The files that the program shares with jetlag, in the run directory. layout.go mirrors them, and
// they are the same on every architecture.
#pragma once
#include <stdint.h>

#define MAGIC 0x0a2167616c74656aull  // "jetlag!\n"
enum { LAYOUT_VERSION = 4 };
enum { MOST_PROCESSES = 512, MOST_RINGS = 256, CAPACITY = 1 << 14, NAME_SLOTS = 2048, TEXT_PART = 52 };
enum { MOST_FUNCTIONS = 384, FUNCTION_NAME = 48, MOST_ENTITIES = 4096 };

// The values of calls.Kind, and the kinds that only the ring knows.
enum {
  LAUNCH, GRAPH_LAUNCH, COPY, MEMSET, EXTERNAL, ALLOC, FREE, SYNC_DEVICE, SYNC_STREAM, SYNC_EVENT, QUERY,
  RECORD_EVENT, WAIT_EVENT, HOST_FUNC, NEW_STREAM,
  RANGE_BEGIN, RANGE_END, MARK, BLOCK, CALLBACK, STAMP, STAMPED,
  INVOKE, RETURN, PUBLISH, DELIVER, BIRTH, EXIT,
  // `object` is an endpoint's id, `api` and `name` the slots of its node and its topic, `amount` its period and
  // `stream` its depth. Later calls refer to it by its place, which is its id modulo MOST_ENTITIES.
  ENDPOINT = 252,
  LOSS,     // `object` is the ring's count of dropped calls, which has grown since the call before
  CONTEXT,  // `object` is the context of the calls that follow
  TEXT
};

// The values of calls.Flags, and those for calls.Call.Faulted and Preempted.
enum {
  ASYNC = 1, TO_DEVICE = 2, TO_HOST = 4, PAGEABLE = 8, PINNED = 16, CAPTURED = 32, NOT_READY = 64, FAILED = 128,
  OF_EVENT = 256, NON_BLOCKING = 512, IMMEDIATE = 1024, REPLY = 2048, TIMED_OUT = 4096,
  FAULTED = 1 << 14, PREEMPTED = 1 << 15
};

// The values of record.BlockKind.
enum { ON_SLEEP = 2, ON_LOCK, ON_SIGNAL, ON_READ, ON_WRITE, ON_DISK, ON_JOIN };

// Every file begins so, in every version of the layout.
struct header {
  uint64_t magic;
  uint32_t version;
  uint32_t refused_version;  // in control, that of a stand-in which could not use it
};

// A record is a call, or a part of a text. A text fills the slot `name`, to which later calls in
// the ring refer; its parts are numbered in `flags`. Slot 0 stays empty.
// A call of ROS 2 has its endpoint's place in `on`, its key in `object`, when it was sent in `stream`, and in `api`
// whether its message came from within the process.
struct record {
  union {
    struct __attribute__((packed, aligned(4))) {
      int64_t start, end;
      int64_t amount;         // the bytes of a call to the driver, the origin of an input, or else the time told of
      uint64_t object;        // of a birth, the thread's id
      uint64_t stream;        // of a block, its site, and its waker in the upper half; of NVTX, its payload
      float cpu, cpu_before;  // in nanoseconds
      union { float device_ms, key_span; };
    };
    char text[TEXT_PART];
  };
  uint16_t kind;
  uint16_t on;  // what a block waits on; of NVTX, whether there is a payload
  uint16_t flags;
  uint16_t held;  // nanoseconds for which the stand-in held the call up before its start
  uint16_t api;   // an index into the process's functions
  uint16_t name;
} __attribute__((aligned(8)));

// The file ring-P-N is a ring of the process P. It serves one thread at a time, from a birth to an exit.
struct ring {
  struct header header;
  char pad0[112];
  // The records from `ready` to `written` are finished calls that may yet be added to.
  uint32_t written, ready, dropped;
  uint32_t writing;  // a call may have ended that is not yet among those written
  char pad1[112];
  uint32_t read;
  char pad2[124];
  uint32_t wait_number, pad3;  // zero unless the thread is in the call `wait`
  uint64_t wait_context;
  struct record wait;
  char pad4[3632];
  struct record records[CAPACITY];
};

// A fate is one of these. The first has the status in its lower half, as wait gives it.
enum { FATE_ENDED = 1 << 16, FATE_REPLACED = 1 << 17 };

// The file process-P is locked for as long as the process runs the same program.
struct process {
  struct header header;
  int32_t pid;
  uint32_t life;  // an index into control's lives
  uint32_t cuda;
  uint32_t fate;  // as far as the process knows it itself
  char command[4064], folder[1024], program[1024];
  char functions[MOST_FUNCTIONS][FUNCTION_NAME];
};

// This is where a process's parent, or the program that replaces it, says what became of it.
struct life {
  int32_t pid;  // zero if it is free
  uint32_t pid_namespace, fate;
};

// This turns nanoseconds into the unit of sample_until, which is about a second.
enum { SAMPLE_UNTIL_SHIFT = 30 };

// What kept the stand-in from following ROS 2.
enum { ROS_UNKNOWN = 1, ROS_UNTRACED = 2, ROS_TOO_MANY = 4, ROS_NESTED = 8, ROS_SUSPENDED = 16 };

// The file control is locked for as long as jetlag runs.
struct control {
  struct header header;
  uint32_t stopped, stamps;
  // Work is timed on the GPU until then. jetlag keeps moving it on, so that it runs out if jetlag is killed.
  uint32_t sample_until;
  char pad0[100];
  uint32_t last_process;  // the number in the name of its file
  uint32_t rings;         // that jetlag has not yet given up
  uint32_t lost_calls;    // of threads that have no ring
  uint32_t nvtx_yielded;
  char unwatched[64];  // the name of a function that the program got without a wrapper
  uint32_t ros_troubles;
  char ros_distribution[28];  // one that was refused
  struct life lives[MOST_PROCESSES];
};
