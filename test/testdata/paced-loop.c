// paced-loop PERIOD_US makes a frame in each period, on any driver. When it is behind, it works off its backlog.
#include <stdlib.h>
#include <time.h>

int cuInit(unsigned flags);
int cuCtxCreate_v2(void** context, unsigned flags, int device);
int cuStreamCreate(void** stream, unsigned flags);
int cuMemAlloc_v2(void** start, size_t size);
int cuMemsetD8Async(void* to, unsigned char value, size_t size, void* stream);
int cuStreamSynchronize(void* stream);

int main(int argc, char** argv) {
  void *context, *stream, *memory;
  if (argc != 2 || cuInit(0) || cuCtxCreate_v2(&context, 0, 0)) return 1;
  if (cuStreamCreate(&stream, 1) || cuMemAlloc_v2(&memory, 64)) return 1;
  struct timespec due;
  clock_gettime(CLOCK_MONOTONIC, &due);
  for (;;) {
    due.tv_nsec += 1000 * atol(argv[1]);
    due.tv_sec += due.tv_nsec / 1000000000;
    due.tv_nsec %= 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    if (cuMemsetD8Async(memory, 0, 64, stream) || cuStreamSynchronize(stream)) return 1;
  }
}
