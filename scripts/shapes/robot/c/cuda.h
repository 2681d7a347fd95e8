// The part of the CUDA driver's interface that driver.c has.
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct context* CUcontext;
typedef struct stream* CUstream;
typedef struct event* CUevent;
typedef struct function* CUfunction;

enum {
  INVALID_VALUE = 1,
  INVALID_CONTEXT = 201,
  INVALID_HANDLE = 400,
  NOT_READY = 600,
  NOT_PERMITTED = 800,
};
enum { STREAM_NON_BLOCKING = 1, EVENT_DISABLE_TIMING = 2 };

// Every kernel has two parameters: how many nanoseconds it runs, and where it writes the time of its end, or NULL.
enum { PARAMETER_DURATION, PARAMETER_END, PARAMETERS };

int cuInit(unsigned flags);
int cuDriverGetVersion(int* version);
int cuDevicePrimaryCtxRetain(CUcontext* context, int device);
int cuCtxSetCurrent(CUcontext context);
int cuCtxGetCurrent(CUcontext* context);
int cuCtxSynchronize(void);
int cuModuleGetFunction(CUfunction* function, void* module, const char* name);
int cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void** parameters,
                   void** extra);
int cuLaunchHostFunc(CUstream stream, void (*function)(void*), void* argument);

int cuMemAlloc_v2(uintptr_t* memory, size_t size);
int cuMemAllocHost_v2(void** memory, size_t size);
int cuMemHostGetFlags(unsigned* flags, void* memory);
int cuMemcpyHtoD_v2(uintptr_t to, const void* from, size_t size);
int cuMemcpyDtoH_v2(void* to, uintptr_t from, size_t size);
int cuMemcpyHtoDAsync_v2(uintptr_t to, const void* from, size_t size, CUstream stream);
int cuMemcpyDtoHAsync_v2(void* to, uintptr_t from, size_t size, CUstream stream);

int cuStreamCreate(CUstream* stream, unsigned flags);
int cuStreamDestroy_v2(CUstream stream);
int cuStreamIsCapturing(CUstream stream, int* status);
int cuStreamQuery(CUstream stream);
int cuStreamSynchronize(CUstream stream);
int cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags);

int cuEventCreate(CUevent* event, unsigned flags);
int cuEventDestroy_v2(CUevent event);
int cuEventRecord(CUevent event, CUstream stream);
int cuEventQuery(CUevent event);
int cuEventSynchronize(CUevent event);
int cuEventElapsedTime(float* milliseconds, CUevent from, CUevent to);
