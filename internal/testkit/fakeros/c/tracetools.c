// The tracepoints print themselves if they are asked to, and so take the place of LTTng.
#include "tracetools.h"

#include <stdio.h>
#include <stdlib.h>

static bool prints;

__attribute__((constructor)) static void start(void) { prints = getenv("FAKEROS_TRACE"); }

#define POINT(name, parameters, format, ...)                  \
  void ros_trace_##name parameters {                          \
    if (prints) printf(#name " " format "\n", ##__VA_ARGS__); \
  }
#include "tracepoints.h"
