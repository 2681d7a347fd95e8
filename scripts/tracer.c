// Prints a line for each kernel, copy and memset that CUPTI sees, to the file that TRACER_OUT names:
// its name, its duration in nanoseconds, and "kernel", "copy" or "memset", with "graph-" in front
// if a graph ran it. The driver loads it through CUDA_INJECTION64_PATH.
#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>

static FILE* out;

static void CUPTIAPI allocate_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = 1 << 22;
  *buffer = malloc(*size);
  *most_records = 0;
}

#define PRINT(activity, name, what) \
  fprintf(out, "%s %llu %s\n", name, (unsigned long long)(activity->end - activity->start), \
          activity->graphId ? "graph-" what : what)

static void CUPTIAPI print(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size, size_t used) {
  CUpti_Activity* record = NULL;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    const CUpti_ActivityKernel9* kernel = (const CUpti_ActivityKernel9*)record;
    const CUpti_ActivityMemcpy5* copy = (const CUpti_ActivityMemcpy5*)record;
    const CUpti_ActivityMemset4* set = (const CUpti_ActivityMemset4*)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) PRINT(kernel, kernel->name, "kernel");
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) PRINT(copy, "-", "copy");
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) PRINT(set, "-", "memset");
  }
  fflush(out);
  free(buffer);
}

static void flush_all(void) { cuptiActivityFlushAll(1); }

// A Go program runs no exit handlers, so the records are also fetched before each context ends.
static void CUPTIAPI flush(void* unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* call) {
  if (((const CUpti_CallbackData*)call)->callbackSite == CUPTI_API_ENTER) flush_all();
}

int InitializeInjection(void) {
  CUpti_SubscriberHandle subscriber;
  out = fopen(getenv("TRACER_OUT"), "w");
  return out && !cuptiSubscribe(&subscriber, flush, NULL) &&
         !cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2) &&
         !cuptiActivityRegisterCallbacks(allocate_buffer, print) &&
         !cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) &&
         !cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY) && !cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET) &&
         !atexit(flush_all);
}
