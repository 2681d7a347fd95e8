// A kernel of a known length, and a way to learn when it ended that does not go through the driver.
#pragma once
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Span = std::chrono::nanoseconds;

#define CHECK(call)                                                             \
  do {                                                                          \
    if (int error = (call)) {                                                   \
      fprintf(stderr, "%s:%d: %s gave %d\n", __FILE__, __LINE__, #call, error); \
      exit(2);                                                                  \
    }                                                                           \
  } while (0)

inline double microseconds(Span span) { return span.count() / 1e3; }

// If there is a flag, the kernel's last act is to write the value to it.
__global__ void hold(uint64_t nanoseconds, volatile int* flag, int value) {
  uint64_t start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
  if (flag) *flag = value;
}

// Has a thread spin on a flag in mapped host memory, and note when each of so many kernels wrote to it.
class EndTimer {
 public:
  explicit EndTimer(int kernels) : ends(kernels) {
    void *on_host, *on_device;
    CHECK(cudaHostAlloc(&on_host, sizeof(int), cudaHostAllocMapped));
    CHECK(cudaHostGetDevicePointer(&on_device, on_host, 0));
    flag = static_cast<volatile int*>(on_host);
    device_flag = static_cast<volatile int*>(on_device);
    *flag = 0;
    spinner = std::thread([this] { spin(); });
  }

  // The kernels must all go to one stream.
  void launch(Span length, cudaStream_t stream) {
    launched++;
    hold<<<1, 1, 0, stream>>>(length.count(), device_flag, launched);
    CHECK(cudaGetLastError());
  }

  // Waits until all have ended, and returns when each did.
  std::vector<Time> finish() {
    spinner.join();
    return ends;
  }

 private:
  std::vector<Time> ends;
  volatile int *flag, *device_flag;
  int launched = 0;
  std::thread spinner;

  void spin() {
    for (int i = 0; i < int(ends.size()); i++) {
      while (*flag <= i) continue;
      ends[i] = Clock::now();
    }
  }
};
