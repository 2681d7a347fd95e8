#pragma once
#include "step.h"

extern const char* style;

// linking.c
void* driver(void);
function driver_function(const char* name);
function nvtx_function(const char* name);
void probe(const char* name);

// block.c
void block(const char* how, long us);

// call.c. It returns the end of the statement.
char** make_call(char** words);
