// The stand-in follows ROS 2 through its tracepoints and some functions of rcl. All of them are plain C, and are called
// from another library than their own, so that they are seen even where that is linked with -Bsymbolic.
#pragma once
#include "standin.h"

// A wrapper passes on all the words that a function may have, whatever its signature is in this distribution.
// Arguments are numbered from 1.
#ifdef __LP64__
#define ROS_WORDS(type) type a1, type a2, type a3, type a4, type a5, type a6
#else
#define ROS_WORDS(type) type a1, type a2, type a3, type a4, type a5, type a6, type a7, type a8
#endif
typedef int (*ros_function)(ROS_WORDS(word));

struct ros_call {
  ros_function next;
  const void* caller;
  word stack;  // the caller's stack pointer, which is lower in a deeper call
  word a[9];
};

static inline int pass_on(const struct ros_call* c) {
#ifdef __LP64__
  return c->next(c->a[1], c->a[2], c->a[3], c->a[4], c->a[5], c->a[6]);
#else
  return c->next(c->a[1], c->a[2], c->a[3], c->a[4], c->a[5], c->a[6], c->a[7], c->a[8]);
#endif
}

// Returns the second or third argument, if that has 64 bits. On armv7, either fills the third and fourth word.
static inline int64_t wide_argument(const struct ros_call* c, int number) {
  return sizeof(word) == sizeof(int64_t) ? c->a[number] : c->a[3] | (uint64_t)c->a[4] << 32;
}

// The body that follows this runs in place of the function if the condition holds, and must call pass_on.
#define AROUND_IF(name, condition)                                                                     \
  static int around_##name(const struct ros_call* c);                                                  \
  AS(name, int wrapped_##name(ROS_WORDS(word))) {                                                      \
    static ros_function next;                                                                          \
    if (SELDOM(!LOAD(next))) STORE(next, find_in_ros(#name));                                          \
    struct ros_call c = {next, __builtin_return_address(0), (word)__builtin_dwarf_cfa(), {0, ROS_WORDS()}}; \
    return (condition) ? around_##name(&c) : pass_on(&c);                                              \
  }                                                                                                    \
  static int around_##name(const struct ros_call* c)
#define AROUND(name) AROUND_IF(name, !may_pass_by() && follows_messages())

// The body that follows this runs before the function. What makes or ends an entity is followed while dormant too.
#define BEFORE(name) BEFORE_IF(name, !may_pass_by() && follows_messages())
#define ALWAYS_BEFORE(name) BEFORE_IF(name, LOAD(ros_dialect))
#define BEFORE_IF(name, condition)                     \
  static void before_##name(const struct ros_call* c); \
  AROUND_IF(name, condition) {                         \
    before_##name(c);                                  \
    return pass_on(c);                                 \
  }                                                    \
  static void before_##name(const struct ros_call* c)

// A thread has missed calls since an earlier recorder, so what it was in the middle of then is forgotten.
static inline int follows_messages(void) {
  if (!is_awake() || !LOAD(ros_dialect)) return 0;
  if (SELDOM(self.ros.generation != LOAD(generation))) {
    self.ros.generation = LOAD(generation);
    self.ros.running = (struct running){0};
    self.ros.input = (struct input){0};
    self.ros.sending = (struct sending){0};
  }
  return 1;
}

// ros_distribution.c
enum { HUMBLE = 1, JAZZY };
ros_function find_in_ros(const char* name);
void identify_ros(void);
void note_ros_trouble(uint32_t trouble);
extern int (*get_timers_clock)(word timer, word* clock);

// ros_entities.c
enum { NODE = 1, PUBLISHER, SUBSCRIPTION, TIMER };
// The addresses by which an entity is known. Its queue is a guard condition on Humble, and a ring buffer on Jazzy.
enum { BY_HANDLE, BY_CALLBACK, BY_INTRA_CALLBACK, BY_QUEUE, BY_CLOCK, ROLES };
struct entity {
  uint32_t id;  // zero if it is free
  uint8_t kind;
  uint8_t in_python;
  uint8_t traced;  // tracepoints tell when its callback runs
  word addresses[ROLES];
  uint64_t topic_key;
  int64_t period;
  uint32_t depth;
  char node[LONGEST_NAME + 1], topic[LONGEST_NAME + 1];
};
int make_entity_tables(void);
struct entity* entity_at(word address, int role);
struct entity* entity_with(uint32_t id);
void find_python_timers_node(struct entity* timer);

// ros_messages.c
void begin_ros_record(struct thread* t, struct record* r, int kind, const struct entity* e);
int end_ros_record(struct thread* t, const struct record* r, const struct entity* e);
int deliver_by_guard(word guard);
static inline void end_sending(void) { self.ros.sending.publisher = 0; }
