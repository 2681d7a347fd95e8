// Loops as robot software writes them, with no marks. Each prints its own account of its frames as one line of JSON.
//
//   shapes SHAPE
//
// A frame runs from when its input was taken until its result has been used. Only the pool is watched with its period,
// so its frames run from when they were due. node.py has the same period and budget, as has the benchmark.
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <random>
#include <string>

#include "kernels.cuh"

using namespace std::chrono_literals;
using std::this_thread::sleep_for;
using std::this_thread::sleep_until;

constexpr int SLOTS = 120, LAYERS = 8, IMAGE = 1 << 18, RESULT = 1 << 12;
constexpr Span PERIOD = 30ms, BUDGET = 15ms, WORK = 2ms, STALL = 22ms, NO_STALL = 0ms;

static cudaStream_t stream;
static void *host, *device;

static std::mutex account_lock;
static std::vector<Span> latencies;
static int missing;

static void account(Time began, Time ended = Clock::now()) {
  std::lock_guard<std::mutex> guard(account_lock);
  latencies.push_back(ended - began);
}

template <typename T>
class Queue {
 public:
  void push(T item) {
    {
      std::lock_guard<std::mutex> guard(lock);
      items.push_back(item);
    }
    filled.notify_one();
  }

  T pop() {
    std::unique_lock<std::mutex> guard(lock);
    while (items.empty()) filled.wait(guard);
    T item = items.front();
    items.pop_front();
    return item;
  }

 private:
  std::mutex lock;
  std::condition_variable filled;
  std::deque<T> items;
};

struct Image {
  Time due, taken;
  Span stall;  // of every fifth
};

template <typename Handler>
static void camera(Handler handle, Span period = PERIOD, int slots = SLOTS) {
  Time origin = Clock::now() + 50ms;
  for (int i = 0; i < slots; i++) {
    Time due = origin + i * period;
    sleep_until(due);
    handle(Image{due, Clock::now(), i % 5 == 4 ? STALL : NO_STALL});
  }
}

static void enqueue(Span length) {
  CHECK(cudaMemcpyAsync(device, host, IMAGE, cudaMemcpyHostToDevice, stream));
  for (int i = 0; i < LAYERS; i++) hold<<<1, 32, 0, stream>>>(length.count() / LAYERS, nullptr, 0);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpyAsync(host, device, RESULT, cudaMemcpyDeviceToHost, stream));
}

static void infer(Span length = WORK) {
  enqueue(length);
  CHECK(cudaStreamSynchronize(stream));
}

// A frame whose work has been submitted.
struct Pending {
  Time taken;
  cudaEvent_t event;
};

static Pending submit(Time taken, Span length) {
  Pending frame{taken, nullptr};
  enqueue(length);
  CHECK(cudaEventCreateWithFlags(&frame.event, cudaEventDisableTiming));
  CHECK(cudaEventRecord(frame.event, stream));
  return frame;
}

static void collect(Pending frame) {
  CHECK(cudaEventSynchronize(frame.event));
  CHECK(cudaEventDestroy(frame.event));
  account(frame.taken);
}

static void healthy() {
  camera([](Image image) {
    infer();
    account(image.taken);
  });
}

// Runs a frame for each item of the queue, and then rests.
static void serve(Queue<int>& inputs, Span rest) {
  for (int i = 0; i < SLOTS; i++) {
    inputs.pop();
    Time taken = Clock::now();
    infer();
    account(taken);
    sleep_for(rest);
  }
}

static void limiter() {
  Queue<int> images;
  std::thread source([&] { camera([&](Image) { images.push(0); }); });
  serve(images, PERIOD / 2);
  source.join();
}

static void on_demand() {
  Queue<int> requests;
  std::thread client([&] {
    std::mt19937 random(1);
    std::exponential_distribution<double> share_of_period(1.6);
    for (int i = 0; i < SLOTS; i++) {
      sleep_for(i % 50 == 49 ? 15 * PERIOD : 2 * WORK + Span(int64_t(share_of_period(random) * PERIOD.count())));
      requests.push(i);
    }
  });
  serve(requests, 0ms);
  client.join();
}

// Another thread takes the map's lock shortly before every fifth image.
static void held_lock() {
  std::mutex map;
  std::thread mapper([&] {
    sleep_for(4 * PERIOD - 3ms);
    camera(
        [&](Image) {
          std::lock_guard<std::mutex> guard(map);
          sleep_for(STALL + 3ms);
        },
        5 * PERIOD, SLOTS / 5);
  });
  camera([&](Image image) {
    map.lock();
    map.unlock();
    infer();
    account(image.taken);
  });
  mapper.join();
}

// Each result goes to a server, which is sometimes slow to answer.
static void publish() {
  int ends[2];
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
  std::thread server([&] {
    for (int64_t delay; recv(ends[1], &delay, sizeof delay, 0) > 0;) {
      sleep_for(Span(delay));
      CHECK(send(ends[1], "", 1, 0) != 1);
    }
  });
  camera([&](Image image) {
    infer();
    int64_t delay = (image.stall + 1ms).count();
    char answer;
    CHECK(send(ends[0], &delay, sizeof delay, 0) < 0);
    CHECK(recv(ends[0], &answer, 1, 0) != 1);
    account(image.taken);
  });
  close(ends[0]);
  server.join();
}

// The frame after a stalled one starts with no sleep.
static void catch_up() {
  camera([](Image image) {
    while (Clock::now() < image.taken + 2 * image.stall) continue;
    infer();
    account(image.taken);
  });
}

static void double_buffer() {
  Pending previous{};
  camera([&](Image image) {
    Pending frame = submit(image.taken, WORK);
    if (previous.event) collect(previous);
    previous = frame;
  });
  collect(previous);
}

static void two_threads() {
  Queue<Pending> submitted;
  std::thread output([&] {
    for (int i = 0; i < SLOTS; i++) collect(submitted.pop());
  });
  camera([&](Image image) { submitted.push(submit(image.taken, WORK + image.stall)); });
  output.join();
}

// A thread that never calls CUDA takes each result from a host function, and is slow over every fifth.
static void decoder() {
  static Queue<Image> results;
  std::thread decoding([] {
    for (int i = 0; i < SLOTS; i++) {
      Image image = results.pop();
      for (Time until = Clock::now() + image.stall; Clock::now() < until;) continue;
      account(image.taken);
    }
  });
  std::deque<Image> images;
  camera([&](Image image) {
    images.push_back(image);
    enqueue(WORK);
    CHECK(cudaLaunchHostFunc(stream, [](void* done) { results.push(*static_cast<Image*>(done)); }, &images.back()));
  });
  decoding.join();
}

static void CUDART_CB on_result(void* taken) { account(*static_cast<Time*>(taken)); }

// Only preprocessing is waited for.
static void callback() {
  std::deque<Time> taken;
  camera([&](Image image) {
    taken.push_back(image.taken);
    infer(WORK / 4);
    enqueue(WORK + image.stall);
    CHECK(cudaLaunchHostFunc(stream, on_result, &taken.back()));
  });
  CHECK(cudaStreamSynchronize(stream));
}

// The answer does not matter, and must not be taken for the next launch's error.
static void check_handle() {
  cudaStreamQuery(stream);
  cudaGetLastError();
}

static void handle_check() {
  std::vector<std::future<void>> waits;
  camera([&](Image image) {
    check_handle();
    Pending frame = submit(image.taken, WORK + image.stall);
    check_handle();
    waits.push_back(std::async(std::launch::async, collect, frame));
  });
}

// A quarter of the images are dropped. A time of zero ends a worker.
static void pool() {
  Queue<Time> images;
  std::vector<std::thread> workers;
  for (int i = 0; i < 4; i++) {
    workers.emplace_back([&] {
      for (Time due = images.pop(); due != Time(); due = images.pop()) {
        infer();
        account(due);
      }
    });
  }
  std::mt19937 random(1);
  camera([&](Image image) {
    if (random() % 4) images.push(image.due);
    else missing++;
  });
  for (size_t i = 0; i < workers.size(); i++) images.push(Time());
  for (std::thread& worker : workers) worker.join();
}

// A slower model takes every thread of the GPU, shortly before every fifth image.
static void two_models() {
  int processors, threads_each;
  cudaStream_t other;
  CHECK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  CHECK(cudaDeviceGetAttribute(&threads_each, cudaDevAttrMaxThreadsPerMultiProcessor, 0));
  CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  const int blocks = processors * threads_each / 512;
  auto segment = [&](Image) {
    hold<<<blocks, 512, 0, other>>>(Span(STALL + 3ms).count(), nullptr, 0);
    CHECK(cudaGetLastError());
    CHECK(cudaStreamSynchronize(other));
  };
  std::thread slower([&] {
    sleep_for(4 * PERIOD - 3ms);
    camera(segment, 5 * PERIOD, SLOTS / 5);
  });
  healthy();
  slower.join();
}

// The results stay on the GPU, and no call waits for them.
static void unawaited() {
  EndTimer timer(SLOTS);
  std::vector<Time> taken;
  camera([&](Image image) {
    taken.push_back(image.taken);
    CHECK(cudaMemcpyAsync(device, host, IMAGE, cudaMemcpyHostToDevice, stream));
    timer.launch(WORK + image.stall, stream);
  });
  sleep_for(3 * PERIOD);
  std::vector<Time> ends = timer.finish();
  for (int i = 0; i < SLOTS; i++) account(taken[i], ends[i]);
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> shapes = {
      {"healthy", healthy},         {"limiter", limiter},   {"on-demand", on_demand},
      {"lock", held_lock},          {"publish", publish},   {"catch-up", catch_up},
      {"two-threads", two_threads}, {"callback", callback}, {"double-buffer", double_buffer},
      {"two-models", two_models},   {"pool", pool},         {"handle-check", handle_check},
      {"unawaited", unawaited},     {"decoder", decoder},
  };
  if (argc != 2 || !shapes.count(argv[1])) {
    fprintf(stderr, "usage: shapes SHAPE; shapes.cu lists them\n");
    return 2;
  }
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  CHECK(cudaMallocHost(&host, IMAGE));
  CHECK(cudaMalloc(&device, IMAGE));
  infer();  // this loads the kernel
  shapes.at(argv[1])();

  std::sort(latencies.begin(), latencies.end());
  int misses = latencies.end() - std::upper_bound(latencies.begin(), latencies.end(), BUDGET);
  printf("{\"frames\": %zu, \"p50_us\": %.2f, \"misses\": %d, \"missing\": %d}\n", latencies.size(),
         microseconds(latencies[(latencies.size() - 1) / 2]), misses, missing);
}
