// A frame loop for checking jetlag watch. It prints a checksum of its outputs, its own count of
// frames and their median time, as one line of JSON.
//
//   loop MODE [--repaired] [--nvtx] [--frames N] [--period-us N] [--threads N] [--gated]
//
// A frame copies its input in, runs two kernels, copies the result out and waits for the stream.
// Each thread runs --frames of them, back to back unless there is a period. The NVTX range is "frame".
// With --gated, the first thread runs its frames again for each line of input.
//
//   stream           just that, from page-locked memory
//   default-stream   on stream 0
//   graph            as a graph, captured from two streams
//   two-waits        with another wait after the first kernel
//   poll             polling the stream instead of waiting
//   plain-memset     with cudaMemset, which does not hold up the host
//
// These have a fault, which --repaired takes out without changing the checksum:
//
//   pageable, blocking-copy, device-sync, alloc
//   launch-bound     forty tiny kernels; repaired with a graph
//   spin             spins while a kernel runs for 2 ms; repaired by blocking
//
// Built with -DDRIVER_API, it launches, copies and waits through the driver, to which it is linked.
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

using Clock = std::chrono::steady_clock;

#define CHECK(call)                                                  \
  if (int error = (call)) {                                          \
    fprintf(stderr, "line %d: %s gave %d\n", __LINE__, #call, error); \
    exit(2);                                                         \
  }

constexpr int WORDS = 16384, BLOCK = 256, RESULTS = 64;

static std::string mode;
static bool repaired, nvtx, gated;
static int frames = 1000, period_us, threads = 1;

static bool faulty(const char* name) { return mode == name && !repaired; }

__global__ void mix(uint32_t* words, uint32_t*, uint32_t hold_ns) {
  uint32_t& word = words[blockIdx.x * BLOCK + threadIdx.x];
  word = word * 2654435761u + threadIdx.x;
  if (!hold_ns || blockIdx.x || threadIdx.x) return;
  uint64_t start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < hold_ns);
}

__global__ void fold(uint32_t* words, uint32_t* results, uint32_t) {
  atomicAdd(&results[threadIdx.x % RESULTS], words[blockIdx.x * BLOCK + threadIdx.x]);
}

using Kernel = void (*)(uint32_t*, uint32_t*, uint32_t);

class Pipeline {
 public:
  uint64_t checksum = 0;
  std::vector<double> frame_us;

  void run() {
    if (!input) set_up();
    frame_us.clear();
    frame_us.reserve(frames);
    Clock::time_point due = Clock::now();
    for (int i = 0; i < frames; i++) {
      if (period_us) std::this_thread::sleep_until(due += std::chrono::microseconds(period_us));
      input[i % WORDS] = i;
      Clock::time_point start = Clock::now();
      if (nvtx) nvtxRangePushA("frame");
      frame();
      if (nvtx) nvtxRangePop();
      frame_us.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
      for (int r = 0; r < RESULTS; r++) checksum = checksum * 1099511628211u + output[r];
    }
  }

 private:
  uint32_t *input = nullptr, *output, *words, *results;
  cudaStream_t stream = 0;
  cudaGraphExec_t graph = nullptr;

#ifdef DRIVER_API
  CUfunction mix_function, fold_function;
  void find_kernels() {
    CHECK(cudaGetFuncBySymbol(&mix_function, (void*)mix));
    CHECK(cudaGetFuncBySymbol(&fold_function, (void*)fold));
  }
  void launch(Kernel kernel, uint32_t hold_ns = 0) {
    void* arguments[] = {&words, &results, &hold_ns};
    CHECK(cuLaunchKernel(kernel == mix ? mix_function : fold_function, WORDS / BLOCK, 1, 1, BLOCK, 1, 1, 0, stream,
                         arguments, nullptr));
  }
  void copy_in() { CHECK(cuMemcpyHtoDAsync((CUdeviceptr)words, input, WORDS * 4, stream)); }
  void copy_out() { CHECK(cuMemcpyAsync((CUdeviceptr)output, (CUdeviceptr)results, RESULTS * 4, stream)); }
  void wait() { CHECK(cuStreamSynchronize(stream)); }
#else
  void find_kernels() {}
  void launch(Kernel kernel, uint32_t hold_ns = 0) {
    kernel<<<WORDS / BLOCK, BLOCK, 0, stream>>>(words, results, hold_ns);
    CHECK(cudaGetLastError());
  }
  void copy_in() { CHECK(cudaMemcpyAsync(words, input, WORDS * 4, cudaMemcpyHostToDevice, stream)); }
  void copy_out() { CHECK(cudaMemcpyAsync(output, results, RESULTS * 4, cudaMemcpyDefault, stream)); }
  void wait() { CHECK(cudaStreamSynchronize(stream)); }
#endif

  void set_up() {
    if (faulty("pageable")) {
      input = new uint32_t[WORDS + RESULTS];
    } else {
      CHECK(cudaMallocHost(&input, (WORDS + RESULTS) * 4));
    }
    output = input + WORDS;
    std::fill(input, output, 1);
    CHECK(cudaMalloc(&words, WORDS * 4));
    CHECK(cudaMalloc(&results, RESULTS * 4));
    if (mode != "default-stream") CHECK(cudaStreamCreate(&stream));
    find_kernels();
    if (mode == "graph" || (mode == "launch-bound" && repaired)) capture();
  }

  // The work goes to a second stream, which joins the capture through an event.
  void capture() {
    cudaStream_t origin;
    cudaEvent_t event;
    cudaGraph_t captured;
    CHECK(cudaStreamCreateWithFlags(&origin, cudaStreamNonBlocking));
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    CHECK(cudaStreamBeginCapture(origin, threads == 1 ? cudaStreamCaptureModeGlobal : cudaStreamCaptureModeRelaxed));
    CHECK(cudaEventRecord(event, origin));
    CHECK(cudaStreamWaitEvent(stream, event, 0));
    submit();
    CHECK(cudaEventRecord(event, stream));
    CHECK(cudaStreamWaitEvent(origin, event, 0));
    CHECK(cudaStreamEndCapture(origin, &captured));
    CHECK(cudaGraphInstantiateWithFlags(&graph, captured, 0));
  }

  void submit() {
    CHECK(mode == "plain-memset" ? cudaMemset(results, 0, RESULTS * 4)
                                 : cudaMemsetAsync(results, 0, RESULTS * 4, stream));
    if (faulty("blocking-copy")) {
      CHECK(cudaMemcpy(words, input, WORDS * 4, cudaMemcpyHostToDevice));
    } else {
      copy_in();
    }
    for (int i = mode == "launch-bound" ? 39 : 1; i > 0; i--) launch(mix, mode == "spin" ? 2000000 : 0);
    if (mode == "two-waits") wait();
    launch(fold);
    copy_out();
  }

  void frame() {
    uint32_t* lasting = words;
    if (faulty("alloc")) CHECK(cudaMalloc(&words, WORDS * 4));
    if (graph) {
      CHECK(cudaGraphLaunch(graph, stream));
    } else {
      submit();
    }
    if (faulty("device-sync")) {
      CHECK(cudaDeviceSynchronize());
    } else if (mode == "poll") {
      while (cudaStreamQuery(stream) == cudaErrorNotReady) continue;
    } else {
      wait();
    }
    if (faulty("alloc")) CHECK(cudaFree(words));
    words = lasting;
  }
};

static bool parse(int argc, char** argv) {
  for (int i = 2; i < argc; i++) {
    std::string flag = argv[i];
    int* number = flag == "--frames"      ? &frames
                  : flag == "--period-us" ? &period_us
                  : flag == "--threads"   ? &threads
                                          : nullptr;
    if (flag == "--repaired") repaired = true;
    else if (flag == "--nvtx") nvtx = true;
    else if (flag == "--gated") gated = true;
    else if (number && ++i < argc) *number = atoi(argv[i]);
    else return false;
  }
  mode = argc > 1 ? argv[1] : "";
  for (const char* known : {"stream", "default-stream", "graph", "two-waits", "poll", "pageable", "blocking-copy",
                            "plain-memset", "device-sync", "alloc", "launch-bound", "spin"})
    if (mode == known) return frames > 0 && threads > 0;
  return false;
}

static void print(const std::vector<Pipeline>& pipelines) {
  uint64_t checksum = 0;
  std::vector<double> all;
  for (const Pipeline& p : pipelines) {
    checksum += p.checksum;
    all.insert(all.end(), p.frame_us.begin(), p.frame_us.end());
  }
  std::sort(all.begin(), all.end());
  printf("{\"checksum\": \"%016llx\", \"frames\": %zu, \"p50_us\": %.2f}\n", (unsigned long long)checksum, all.size(),
         all[all.size() / 2]);
}

int main(int argc, char** argv) {
  if (!parse(argc, argv)) {
    fprintf(stderr, "usage: loop MODE [--repaired] [--nvtx] [--frames N] [--period-us N] [--threads N]; "
                    "loop.cu lists the modes\n");
    return 2;
  }
  if (mode == "spin") CHECK(cudaSetDeviceFlags(repaired ? cudaDeviceScheduleBlockingSync : cudaDeviceScheduleSpin));
  std::vector<Pipeline> pipelines(threads);
  std::vector<std::thread> others;
  for (int i = 1; i < threads; i++) others.emplace_back(&Pipeline::run, &pipelines[i]);
  pipelines[0].run();
  for (std::thread& other : others) other.join();

  print(pipelines);
  for (fflush(stdout); gated && getchar() != EOF; fflush(stdout)) {
    pipelines[0].run();
    print(pipelines);
  }
}
