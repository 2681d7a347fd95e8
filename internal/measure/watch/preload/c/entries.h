// Each wrapped function: its name, its number of arguments, and the fields of struct entry from kind on.
// Whoever includes this defines ENTRY.

// A function, and its variant for the per-thread default stream.
#define PTSZ(name, ...) ENTRY(name, __VA_ARGS__) ENTRY(name##_ptsz, __VA_ARGS__, .per_thread = 1)
#define PTDS(name, ...) ENTRY(name, __VA_ARGS__) ENTRY(name##_ptds, __VA_ARGS__, .per_thread = 1)
// A function whose sizes CUDA 3.2 widened.
#define WIDENED(VARIANTS, name, ...) \
  ENTRY(name, __VA_ARGS__, .narrow = 1) VARIANTS(name##_v2, __VA_ARGS__, .since = 3020)
// A function whose second version has the same arguments.
#define REVISED(version, name, ...) ENTRY(name, __VA_ARGS__) ENTRY(name##_v2, __VA_ARGS__, .since = version)

PTSZ(cuLaunchKernel, 11, LAUNCH, .object = 1, .stream = 9)
PTSZ(cuLaunchKernelEx, 4, LAUNCH, .object = 2, .shape = LAUNCH_CONFIG)
PTSZ(cuLaunchCooperativeKernel, 10, LAUNCH, .object = 1, .stream = 9)
ENTRY(cuLaunchCooperativeKernelMultiDevice, 3, LAUNCH, .shape = LAUNCH_LIST)
ENTRY(cuLaunch, 1, LAUNCH, .object = 1)
ENTRY(cuLaunchGrid, 3, LAUNCH, .object = 1)
ENTRY(cuLaunchGridAsync, 4, LAUNCH, .object = 1, .stream = 4)
PTSZ(cuGraphLaunch, 2, GRAPH_LAUNCH, .object = 1, .stream = 2)

PTDS(cuMemcpy, 3, COPY, .size = 3, .shape = UNIFIED)
PTSZ(cuMemcpyAsync, 4, COPY, ASYNC, .size = 3, .stream = 4, .shape = UNIFIED)
PTDS(cuMemcpyPeer, 5, COPY, .size = 5)
PTSZ(cuMemcpyPeerAsync, 6, COPY, ASYNC, .size = 5, .stream = 6)
PTDS(cuMemcpy3DPeer, 1, COPY, .shape = COPY_3D)
PTSZ(cuMemcpy3DPeerAsync, 2, COPY, ASYNC, .stream = 2, .shape = COPY_3D)
WIDENED(PTDS, cuMemcpyHtoD, 3, COPY, TO_DEVICE, .size = 3, .host = 2)
WIDENED(PTDS, cuMemcpyDtoH, 3, COPY, TO_HOST, .size = 3, .host = 1)
WIDENED(PTDS, cuMemcpyDtoD, 3, COPY, .size = 3)
WIDENED(PTDS, cuMemcpyHtoA, 4, COPY, TO_DEVICE, .size = 4, .host = 3)
WIDENED(PTDS, cuMemcpyAtoH, 4, COPY, TO_HOST, .size = 4, .host = 1)
WIDENED(PTDS, cuMemcpyDtoA, 4, COPY, .size = 4)
WIDENED(PTDS, cuMemcpyAtoD, 4, COPY, .size = 4)
WIDENED(PTDS, cuMemcpyAtoA, 5, COPY, .size = 5)
WIDENED(PTDS, cuMemcpy2D, 1, COPY, .shape = COPY_2D)
WIDENED(PTDS, cuMemcpy2DUnaligned, 1, COPY, .shape = COPY_2D)
WIDENED(PTDS, cuMemcpy3D, 1, COPY, .shape = COPY_3D)
WIDENED(PTSZ, cuMemcpyHtoDAsync, 4, COPY, ASYNC | TO_DEVICE, .size = 3, .host = 2, .stream = 4)
WIDENED(PTSZ, cuMemcpyDtoHAsync, 4, COPY, ASYNC | TO_HOST, .size = 3, .host = 1, .stream = 4)
WIDENED(PTSZ, cuMemcpyDtoDAsync, 4, COPY, ASYNC, .size = 3, .stream = 4)
WIDENED(PTSZ, cuMemcpyHtoAAsync, 5, COPY, ASYNC | TO_DEVICE, .size = 4, .host = 3, .stream = 5)
WIDENED(PTSZ, cuMemcpyAtoHAsync, 5, COPY, ASYNC | TO_HOST, .size = 4, .host = 1, .stream = 5)
WIDENED(PTSZ, cuMemcpy2DAsync, 2, COPY, ASYNC, .stream = 2, .shape = COPY_2D)
WIDENED(PTSZ, cuMemcpy3DAsync, 2, COPY, ASYNC, .stream = 2, .shape = COPY_3D)

#define MEMSETS(bits, shift)                                                                  \
  WIDENED(PTDS, cuMemsetD##bits, 3, MEMSET, .size = 3, .unit_shift = shift)                   \
  WIDENED(PTDS, cuMemsetD2D##bits, 5, MEMSET, .size = 4, .rows = 5, .unit_shift = shift)      \
  PTSZ(cuMemsetD##bits##Async, 4, MEMSET, ASYNC, .size = 3, .unit_shift = shift, .stream = 4) \
  PTSZ(cuMemsetD2D##bits##Async, 6, MEMSET, ASYNC, .size = 4, .rows = 5, .unit_shift = shift, .stream = 6)
MEMSETS(8, 0)
MEMSETS(16, 1)
MEMSETS(32, 2)

WIDENED(ENTRY, cuMemAlloc, 2, ALLOC, .size = 2)
WIDENED(ENTRY, cuMemAllocPitch, 5, ALLOC, .size = 3, .rows = 4)
WIDENED(ENTRY, cuMemAllocHost, 2, ALLOC, PINNED, .size = 2)
WIDENED(ENTRY, cuArrayCreate, 2, ALLOC)
WIDENED(ENTRY, cuArray3DCreate, 2, ALLOC)
ENTRY(cuMipmappedArrayCreate, 3, ALLOC)
ENTRY(cuMemAllocManaged, 3, ALLOC, .size = 2)
ENTRY(cuMemHostAlloc, 3, ALLOC, PINNED, .size = 2)
REVISED(6050, cuMemHostRegister, 3, ALLOC, PINNED, .size = 2)
PTSZ(cuMemAllocAsync, 3, ALLOC, ASYNC, .size = 2, .stream = 3)
PTSZ(cuMemAllocFromPoolAsync, 4, ALLOC, ASYNC, .size = 2, .stream = 4)

WIDENED(ENTRY, cuMemFree, 1, FREE)
ENTRY(cuArrayDestroy, 1, FREE)
ENTRY(cuMipmappedArrayDestroy, 1, FREE)
ENTRY(cuMemFreeHost, 1, FREE, PINNED)
ENTRY(cuMemHostUnregister, 1, FREE, PINNED)
PTSZ(cuMemFreeAsync, 2, FREE, ASYNC, .stream = 2)

ENTRY(cuCtxSynchronize, 0, SYNC_DEVICE)
ENTRY(cuCtxSynchronize_v2, 1, SYNC_DEVICE, .shape = OF_CONTEXT, .since = 13000)
PTSZ(cuStreamSynchronize, 1, SYNC_STREAM, .stream = 1)
ENTRY(cuEventSynchronize, 1, SYNC_EVENT, .object = 1)
PTSZ(cuStreamQuery, 1, QUERY, .stream = 1)
ENTRY(cuEventQuery, 1, QUERY, OF_EVENT, .object = 1)

PTSZ(cuEventRecord, 2, RECORD_EVENT, .object = 1, .stream = 2)
PTSZ(cuEventRecordWithFlags, 3, RECORD_EVENT, .object = 1, .stream = 2)
PTSZ(cuStreamWaitEvent, 3, WAIT_EVENT, .object = 2, .stream = 1)
PTSZ(cuLaunchHostFunc, 3, HOST_FUNC, .stream = 1)
PTSZ(cuLaunchHostFunc_v2, 4, HOST_FUNC, .stream = 1, .since = 13010)
PTSZ(cuStreamAddCallback, 4, HOST_FUNC, .stream = 1, .shape = STREAM_CALLBACK)
ENTRY(cuStreamCreate, 2, NEW_STREAM)
ENTRY(cuStreamCreateWithPriority, 3, NEW_STREAM)

ENTRY(cuGraphicsEGLRegisterImage, 3, ALLOC)
ENTRY(cuGraphicsGLRegisterBuffer, 3, ALLOC)
ENTRY(cuGraphicsGLRegisterImage, 4, ALLOC)
ENTRY(cuGraphicsUnregisterResource, 1, FREE)
PTSZ(cuGraphicsMapResources, 3, EXTERNAL, .stream = 3)
PTSZ(cuGraphicsUnmapResources, 3, EXTERNAL, .stream = 3)
ENTRY(cuEGLStreamConsumerAcquireFrame, 4, EXTERNAL, .shape = STREAM_IN_THIRD)
ENTRY(cuEGLStreamConsumerReleaseFrame, 3, EXTERNAL, .shape = STREAM_IN_THIRD)
ENTRY(cuEGLStreamProducerReturnFrame, 3, EXTERNAL, .shape = STREAM_IN_THIRD)
// This takes a large structure by value, which only arm64 passes as one word.
#ifdef __aarch64__
ENTRY(cuEGLStreamProducerPresentFrame, 3, EXTERNAL, .shape = STREAM_IN_THIRD)
#endif

PTSZ(cuStreamBeginCapture, 1, BEGIN_CAPTURE)
PTSZ(cuStreamBeginCapture_v2, 2, BEGIN_CAPTURE, .since = 10010)
PTSZ(cuStreamBeginCaptureToGraph, 6, BEGIN_CAPTURE)
PTSZ(cuStreamBeginCaptureToCig, 2, BEGIN_CAPTURE)
PTSZ(cuStreamEndCaptureToCig, 1, END_CAPTURE, .stream = 1)
PTSZ(cuStreamEndCapture, 2, END_CAPTURE, .stream = 1)

ENTRY(cuModuleGetFunction, 3, GET_KERNEL)
ENTRY(cuLibraryGetKernel, 3, GET_KERNEL)
ENTRY(cuKernelGetFunction, 2, GET_KERNELS_FUNCTION)

ENTRY(cuCtxSetCurrent, 1, SWITCH_CONTEXT)
REVISED(4000, cuCtxPushCurrent, 1, SWITCH_CONTEXT)
REVISED(4000, cuCtxPopCurrent, 1, SWITCH_CONTEXT)

REVISED(4000, cuCtxDestroy, 1, TEAR_DOWN)
REVISED(11000, cuDevicePrimaryCtxRelease, 1, TEAR_DOWN)
REVISED(11000, cuDevicePrimaryCtxReset, 1, TEAR_DOWN)
ENTRY(cuCtxDetach, 1, TEAR_DOWN)
ENTRY(cuGreenCtxDestroy, 1, TEAR_DOWN)
ENTRY(cuModuleUnload, 1, UNLOAD)
ENTRY(cuLibraryUnload, 1, UNLOAD)

// Some of these have arguments of 64 bits, and all are newer than any 32-bit driver.
#if __SIZEOF_POINTER__ == 8
ENTRY(cuGetProcAddress, 4, PROC_ADDRESS)
ENTRY(cuGetProcAddress_v2, 5, PROC_ADDRESS, .since = 12000)
ENTRY(cuMemCreate, 4, ALLOC, .size = 2)
ENTRY(cuMemRelease, 1, FREE)
PTSZ(cuMemcpyBatchAsync, 9, COPY, ASYNC, .stream = 9, .shape = BATCH)
PTSZ(cuMemcpyBatchAsync_v2, 8, COPY, ASYNC, .stream = 8, .shape = BATCH, .since = 13000)
PTSZ(cuMemcpy3DBatchAsync, 5, COPY, ASYNC, .stream = 5, .shape = BATCH_3D)
PTSZ(cuMemcpy3DBatchAsync_v2, 4, COPY, ASYNC, .stream = 4, .shape = BATCH_3D, .since = 13000)
PTSZ(cuMemcpyWithAttributesAsync, 5, COPY, ASYNC, .size = 3, .stream = 5, .shape = UNIFIED)
PTSZ(cuMemcpy3DWithAttributesAsync, 3, COPY, ASYNC, .stream = 3, .shape = ONE_OF_BATCH_3D)
PTSZ(cuMemPrefetchAsync, 4, COPY, ASYNC, .size = 2, .stream = 4)
PTSZ(cuMemPrefetchAsync_v2, 5, COPY, ASYNC, .size = 2, .stream = 5, .since = 12020)
PTSZ(cuMemPrefetchBatchAsync, 8, COPY, ASYNC, .stream = 8, .shape = RANGES)
PTSZ(cuMemDiscardAndPrefetchBatchAsync, 8, COPY, ASYNC, .stream = 8, .shape = RANGES)
PTSZ(cuMemDiscardBatchAsync, 5, EXTERNAL, .stream = 5)
PTSZ(cuSignalExternalSemaphoresAsync, 4, EXTERNAL, .stream = 4)
PTSZ(cuWaitExternalSemaphoresAsync, 4, EXTERNAL, .stream = 4)

#define MEMORY_OPERATION(name) \
  PTSZ(name, 4, EXTERNAL, .stream = 1) PTSZ(name##_v2, 4, EXTERNAL, .stream = 1, .since = 11070)
MEMORY_OPERATION(cuStreamWaitValue32)
MEMORY_OPERATION(cuStreamWaitValue64)
MEMORY_OPERATION(cuStreamWriteValue32)
MEMORY_OPERATION(cuStreamWriteValue64)
MEMORY_OPERATION(cuStreamBatchMemOp)
#endif

#undef ENTRY
