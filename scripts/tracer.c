// Prints each kernel's name and its duration in nanoseconds, as CUPTI measures it, to the file
// that TRACER_OUT names. The driver loads it through CUDA_INJECTION64_PATH.
#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>

static FILE* out;

static void CUPTIAPI lend(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = 1 << 22;
  *buffer = malloc(*size);
  *most_records = 0;
}

static void CUPTIAPI print(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size, size_t used) {
  CUpti_Activity* record = NULL;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    const CUpti_ActivityKernel9* kernel = (const CUpti_ActivityKernel9*)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
      fprintf(out, "%s %llu\n", kernel->name, (unsigned long long)(kernel->end - kernel->start));
  }
  fflush(out);
  free(buffer);
}

// A Go program runs no exit handlers, so the records are fetched before each context ends.
static void CUPTIAPI flush(void* unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* call) {
  if (((const CUpti_CallbackData*)call)->callbackSite == CUPTI_API_ENTER) cuptiActivityFlushAll(1);
}

int InitializeInjection(void) {
  CUpti_SubscriberHandle subscriber;
  out = fopen(getenv("TRACER_OUT"), "w");
  return out && !cuptiSubscribe(&subscriber, flush, NULL) &&
         !cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2) &&
         !cuptiActivityRegisterCallbacks(lend, print) && !cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}
