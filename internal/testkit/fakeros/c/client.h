// What a program sees of rclcpp or rclpy. A process has one executor, and the callbacks of a node never overlap.
#pragma once
#include <dlfcn.h>

#include "rcl.h"

typedef void (*callback)(void* data, uint64_t number);  // a timer's number is zero

struct client {
  struct node* (*make_node)(const char* name, bool intra_process);
  struct publisher* (*make_publisher)(struct node*, const char* topic, size_t depth);
  void (*subscribe)(struct node*, const char* topic, size_t depth, callback, void* data);
  struct rcl_timer* (*make_timer)(struct node*, int64_t period, callback, void* data);
  void (*publish)(struct publisher*, struct message);
  void (*spin)(int threads);  // zero is the single-threaded executor
  void (*wake)(void);
  void (*cancel)(void);
};

// Python loads its modules so, and their symbols are then out of the reach of RTLD_NEXT.
static inline const struct client* load_client(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  REQUIRE(library);
  return dlsym(library, "client");
}
