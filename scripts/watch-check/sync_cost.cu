// A paced loop that measures what its own synchronize costs, and prints the median as one line of JSON.
//
//   sync-cost spinning|blocking
//
// The cost runs from the later of the kernel's end and the wait's start, to when the wait returned.
#include <algorithm>
#include <string>

#include "kernels.cuh"

using namespace std::chrono_literals;

constexpr int FRAMES = 800;
constexpr Span PERIOD = 4ms, WORK = 1ms;

int main(int argc, char** argv) {
  std::string mode = argc == 2 ? argv[1] : "";
  if (mode != "spinning" && mode != "blocking") {
    fprintf(stderr, "usage: sync-cost spinning|blocking\n");
    return 2;
  }
  unsigned schedule = mode == "spinning" ? cudaDeviceScheduleSpin : cudaDeviceScheduleBlockingSync;
  CHECK(cudaSetDeviceFlags(schedule | cudaDeviceMapHost));
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  EndTimer timer(FRAMES);

  std::vector<Time> waited(FRAMES), returned(FRAMES);
  Time origin = Clock::now() + 50ms;
  for (int i = 0; i < FRAMES; i++) {
    std::this_thread::sleep_until(origin + i * PERIOD);
    timer.launch(WORK, stream);
    waited[i] = Clock::now();
    CHECK(cudaStreamSynchronize(stream));
    returned[i] = Clock::now();
  }

  std::vector<Time> ends = timer.finish();
  std::vector<Span> costs;
  for (int i = 0; i < FRAMES; i++) costs.push_back(returned[i] - std::max(ends[i], waited[i]));
  std::sort(costs.begin(), costs.end());
  printf("{\"frames\": %d, \"sync_cost_us\": %.2f}\n", FRAMES, microseconds(costs[FRAMES / 2]));
}
