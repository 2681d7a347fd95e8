#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UNTRACED 0
#define GALACTIC 1
#define HUMBLE 2
#define IRON 3
#define JAZZY 4
#define KILTED 5

typedef const void* ptr;

#define POINT(name, parameters, ...) void ros_trace_##name parameters;
#include "tracepoints.h"

#if DIALECT >= GALACTIC
#define TRACE(name, ...) ros_trace_##name(__VA_ARGS__)
#else
#define TRACE(...) (void)0
#endif

#if DIALECT >= HUMBLE
#define TRACE_SINCE_HUMBLE TRACE
#else
#define TRACE_SINCE_HUMBLE(...) (void)0
#endif

#if DIALECT >= IRON
#define TRACE_SINCE_IRON TRACE
#else
#define TRACE_SINCE_IRON(...) (void)0
#endif
