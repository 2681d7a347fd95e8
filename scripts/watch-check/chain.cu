// Three processes hand numbered images on through pipes, and mark them with NVTX. Only the second uses CUDA.
// The last prints its own account of each image, from its capture to its command.
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include "kernels.cuh"

using namespace std::chrono_literals;

constexpr int kImages = 600;
constexpr Span kPeriod = 10ms, kBudget = 8ms, kKernel = 3ms, kStall = 6ms;

struct Image {
  int number;
  Time captured;
};

void send(int pipe, const Image& image) { CHECK(write(pipe, &image, sizeof image) != sizeof image); }
bool receive(int pipe, Image& image) { return read(pipe, &image, sizeof image) == sizeof image; }

void camera(int ready, int out) {
  Image image;
  receive(ready, image);
  Time start = Clock::now();
  for (image.number = 0; image.number < kImages; image.number++) {
    std::this_thread::sleep_until(start + (image.number + 1) * kPeriod);
    nvtxMarkA(("capture " + std::to_string(image.number)).c_str());
    image.captured = Clock::now();
    send(out, image);
  }
}

void infer(Span length) {
  hold<<<1, 1>>>(length.count(), nullptr, 0);
  CHECK(cudaStreamSynchronize(0));
}

void detector(int ready, int in, int out) {
  infer(kKernel);
  send(ready, {});
  for (Image image; receive(in, image);) {
    nvtxEventAttributes_t range = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    range.messageType = NVTX_MESSAGE_TYPE_ASCII;
    range.message.ascii = "detect";
    range.payloadType = NVTX_PAYLOAD_TYPE_INT64;
    range.payload.llValue = image.number;
    nvtxRangePushEx(&range);
    infer(image.number % 20 == 10 ? kKernel + kStall : kKernel);
    nvtxRangePop();
    send(out, image);
  }
}

void controller(int in) {
  std::vector<Span> latencies;
  for (Image image; receive(in, image);) {
    for (Time until = Clock::now() + 500us; Clock::now() < until;) continue;
    nvtxMarkA(("command " + std::to_string(image.number)).c_str());
    latencies.push_back(Clock::now() - image.captured);
  }
  std::sort(latencies.begin(), latencies.end());
  long misses = latencies.end() - std::upper_bound(latencies.begin(), latencies.end(), kBudget);
  auto at = [&](size_t percent) { return microseconds(latencies[(latencies.size() * percent + 99) / 100 - 1]); };
  printf("{\"frames\": %zu, \"misses\": %ld, \"p50_us\": %.1f, \"p99_us\": %.1f}\n", latencies.size(), misses, at(50),
         at(99));
}

int main() {
  int ready[2], images[2], boxes[2];
  CHECK(pipe(ready) || pipe(images));
  if (!fork()) {
    camera(ready[0], images[1]);
    return 0;
  }
  close(images[1]);
  CHECK(pipe(boxes));
  if (!fork()) {
    detector(ready[1], images[0], boxes[1]);
    return 0;
  }
  close(boxes[1]);
  controller(boxes[0]);
  for (int status; wait(&status) > 0;) CHECK(status);
}
