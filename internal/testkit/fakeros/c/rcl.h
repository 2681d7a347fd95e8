// The functions that jetlag wraps take what the real ones take, as far as it reads that. The structures are our own.
#pragma once
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tracetools.h"

#define REQUIRE(condition) ((condition) ? (void)0 : (perror(#condition), exit(2)))

enum { SECOND = 1000000000, ROS_TIME = 1, STEADY_TIME = 3, TAKE_FAILED = 401, TIMER_CANCELED = 801, MOST_PEERS = 16 };

static inline int64_t read_clock(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return (int64_t)t.tv_sec * SECOND + t.tv_nsec;
}

// One without a header has no stamp.
struct message {
  int32_t seconds;
  uint32_t nanoseconds;
  uint64_t number;
};
struct message_info {
  int64_t source_time;
  int sender;  // a process
};
struct serialized {
  struct __attribute__((packed)) { uint32_t prefix; struct message message; }* bytes;
  size_t length;
};
struct sample {
  struct message message;
  struct message_info info;
};

// A queue keeps the latest samples. Both functions return the place that they used.
struct queue {
  struct sample* samples;
  size_t depth, first, size;
};
size_t queue_put(struct queue*, struct sample);
size_t queue_get(struct queue*, struct sample*);

struct rcl_node { int unused; };
struct rcl_clock { int type; };
struct rcl_guard { int descriptor; };
struct rcl_publisher { char* topic; int peers[MOST_PEERS]; size_t peer_count; };
struct rcl_subscription { char* path; int descriptor; struct queue queue; };
struct rcl_timer { struct rcl_clock* clock; int64_t period, due; bool canceled; };
struct rcl_wait_set { struct pollfd* polls; size_t size; };

int rcl_node_init(struct rcl_node*, const char* name);
int rcl_node_fini(struct rcl_node*);
int rcl_clock_init(int type, struct rcl_clock*);
int rcl_guard_condition_init(struct rcl_guard*);
int rcl_trigger_guard_condition(struct rcl_guard*);
int rcl_wait(struct rcl_wait_set*, int64_t timeout);

// A publisher finds its subscriptions when it is first used.
int rcl_publisher_init(struct rcl_publisher*, struct rcl_node*, const char* topic, size_t depth);
int rcl_publisher_fini(struct rcl_publisher*);
int rcl_publisher_get_subscription_count(struct rcl_publisher*, size_t* count);
int rcl_publish(struct rcl_publisher*, const struct message*);
int rcl_publish_loaned_message(struct rcl_publisher*, const struct message*);
int rcl_publish_serialized_message(struct rcl_publisher*, const struct serialized*);

int rcl_subscription_init(struct rcl_subscription*, struct rcl_node*, const char* topic, size_t depth);
int rcl_subscription_fini(struct rcl_subscription*);
int rcl_take(struct rcl_subscription*, struct message*, struct message_info*);
int rcl_take_loaned_message(struct rcl_subscription*, struct message**, struct message_info*);
int rcl_take_serialized_message(struct rcl_subscription*, struct serialized*, struct message_info*);

int rcl_timer_init(struct rcl_timer*, struct rcl_clock*, int64_t period);
int rcl_timer_fini(struct rcl_timer*);
int rcl_timer_call(struct rcl_timer*);
int rcl_timer_call_with_info(struct rcl_timer*);
