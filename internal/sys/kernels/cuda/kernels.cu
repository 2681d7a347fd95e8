// All of jetlag's kernels. `make generate` compiles them to the PTX beside this file.
//
// The code is plain C that is right for any block size: the tests' fake driver runs it on the
// CPU, with its own DEVICE_HEADER.
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;

typedef struct {
  u32 a, b, c, d;
} Quad;

#ifndef DEVICE_HEADER
#define DEVICE_HEADER "device.h"
#endif
#include DEVICE_HEADER

#include "layout.h"

#include "frame.h"

#include "flow.h"

#include "launched.h"
#include "probes.h"
#include "resident.h"
