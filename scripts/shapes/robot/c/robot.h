// A robot's node, in the shape that its arguments give as NAME=VALUE. shape.go says what each of them means.
#pragma once
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"
#include "cuda.h"

enum { MOST_FRAMES = 65536, LANES = 4 };  // there are as many workers, streams or connections as lanes

struct frame {
  int index;                 // among the frames
  int slot;                  // among the inputs, some of which may never come
  int64_t due, taken, used;  // its input was there; a thread took it; the host was done with its result
  int64_t gpu_end;           // as its last kernel wrote it
  int lane;
  CUevent event;
};

struct pipeline {
  struct frame frames[MOST_FRAMES];
  int count;
};

// A queue of numbers, behind a condition variable.
struct queue {
  pthread_mutex_t lock;
  pthread_cond_t filled;
  int items[MOST_FRAMES], pushed, popped;
};
#define EMPTY_QUEUE {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER}

#define CHECK(call)                                                     \
  do {                                                                  \
    if (call) {                                                         \
      fprintf(stderr, "%s:%d: %s failed\n", __FILE__, __LINE__, #call); \
      _exit(2);                                                         \
    }                                                                   \
  } while (0)

// support.c
void set_arguments(char** arguments);
const char* argument(const char* name);
bool is(const char* name, const char* value);
int number(const char* name);
int64_t span(const char* name);
double chance(int purpose, int index);  // from 0 to 1, and the same for the same seed
bool is_picked(int index);              // one in each group of so many, from a few groups after the start
void spawn(void* (*function)(void*), void* argument);
void push(struct queue* q, int item);
int pop(struct queue* q);
void notify_systemd(const char* state);  // does nothing unless the node is a service

// input.c
extern int64_t origin;  // when the first input is due
double progress(int64_t time);
void start_input(void);
bool await_input(struct frame* f);  // false once the run is over

// block.c
void start_services(void);
void block_at(const char* place, const struct frame* f);

// gpu.c
void start_gpu(void);
void use_context(void);
void load_weights(void);
void submit_step(struct frame* f, int step, int64_t duration);
void await_step(const struct frame* f);
void mark_end(struct frame* f, bool own_event);
void call_at_end(struct frame* f, void (*function)(void*));
void await_end(struct frame* f, bool own_event);
void* run_second_pipeline(void* pipeline);
