// What the program shares with jetlag: the files control and family in the run directory, and the files that each
// process hands over through the socket there. layout.go mirrors them, and they are the same on every architecture.
#pragma once
#include <stdint.h>

#define MAGIC 0x0a2167616c74656aull  // "jetlag!\n"
enum { LAYOUT_VERSION = 8 };
enum { MOST_PROCESSES = 512, MOST_RINGS = 256, CAPACITY = 1 << 14, NAME_SLOTS = 2048, TEXT_PART = 52 };
enum { MOST_FUNCTIONS = 384, FUNCTION_NAME = 48, MOST_ENTITIES = 4096, MOST_SPELLS = 4096 };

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
  OF_EVENT = 256, NON_BLOCKING = 512, IMMEDIATE = 1024, REPLY = 2048, TIMED_OUT = 4096, ANONYMOUS = NON_BLOCKING,
  FAULTED = 1 << 14, PREEMPTED = 1 << 15
};

// The values of record.BlockKind.
enum { ON_SLEEP = 2, ON_LOCK, ON_SIGNAL, ON_READ, ON_WRITE, ON_DISK, ON_JOIN };

// Every file and every message begins so, in every version of the layout.
struct header {
  uint64_t magic;
  uint32_t version, pad;
};

// A record is a call, or a part of a text. A text fills the slot `name`, to which later calls in
// the ring refer; its parts are numbered in `flags`. Slot 0 stays empty.
// A call of ROS 2 has its endpoint's place in `on`, its key in `object`, when it was sent in `stream`, and in `api`
// whether its message came from within the process. A wait for a signal has its queue in the upper half of `amount`.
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

// A ring serves one thread at a time, from a birth to an exit.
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

// A fate is one of these. The first has the status in its lower half, as wait gives it. A process that has left runs on,
// for another recorder or for none.
enum { FATE_ENDED = 1 << 16, FATE_REPLACED = 1 << 17, FATE_LEFT = 1 << 18 };

// What kept the stand-in from following ROS 2.
enum { ROS_UNKNOWN = 1, ROS_UNTRACED = 2, ROS_TOO_MANY = 4, ROS_NESTED = 8, ROS_SUSPENDED = 16 };

// What a process has done unseen.
struct troubles {
  uint32_t nvtx_yielded, ros;
  char unwatched[64];         // the name of a function that the program got without a wrapper
  char ros_distribution[28];  // one that was refused
};

// A thread that is held waits for something that cannot be its input. A spell that is framed had work for the GPU.
enum { SPELL_UNUSED, SPELL_BUSY, SPELL_HELD, SPELL_PAUSED, SPELL_ENDED, SPELL_FRAMED, SPELL_PHASES = 8 };
// The values of calls.Flags that only a spell has.
enum { AFTER_SLEEP = 1, SLEEPING = 2, LAST = 4, POLLING = 8, RESTLESS = 64, VIGIL = 128 };

// calls.Spell explains this. Its thread changes it until it has ended, and jetlag then frees its place.
struct spell {
  uint32_t state;  // a phase, plus SPELL_PHASES for each change
  int32_t thread, giver;
  uint32_t site, aside, flags;
  int64_t given_at, start, end, chores;
};

// A process's file is locked for as long as it runs the same program, and stays with the same recorder.
struct process {
  struct header header;
  int32_t pid;    // in its own namespace
  uint32_t life;  // an index into the family's lives
  uint32_t cuda;
  uint32_t fate;  // as far as the process knows it itself
  // If it made calls before it came to this recorder, these are when it came, and for how long it had had none.
  int64_t joined_at, unrecorded;
  uint32_t lost_calls;  // of threads that have no ring, and spells that found no place, unless it has a family
  struct troubles troubles;
  char command[4064], folder[1024], program[1024];
  char functions[MOST_FUNCTIONS][FUNCTION_NAME];
  uint32_t spells_taken[MOST_SPELLS / 32];  // a bit for each
  struct spell spells[MOST_SPELLS];
};

// This is where a process's parent, or the program that replaces it, says what became of it.
struct life {
  int32_t pid;  // zero if it is free
  uint32_t pid_namespace, fate;
};

// Only the processes of a program that jetlag has started share this file. Others have no reason to trust each other.
struct family {
  struct header header;
  uint32_t lost_calls, pad;
  struct life lives[MOST_PROCESSES];
};

// This turns nanoseconds into the unit of sample_until, which is about a second.
enum { SAMPLE_UNTIL_SHIFT = 30 };

// The file control is locked for as long as its recorder runs, and programs only read it. It is the same in every
// version, so that any stand-in can say which version it has.
struct control {
  struct header header;
  uint64_t id;  // the recorder listens at socket-ID, in hexadecimal
  uint32_t stopped, stamps;
  // Work is timed on the GPU until then. jetlag keeps moving it on, so that it runs out if jetlag is killed.
  uint32_t sample_until, pad;
};

// Each connection brings one of these, with the descriptor of its file. NO_FILE says that none could be made.
enum { NO_FILE, PROCESS_FILE, RING_FILE };
struct handover {
  struct header header;
  uint64_t process;  // tells the process from earlier ones with its id
  uint32_t kind, pad;
};
