// What the nodes need besides ROS: their settings, their account and the GPU.
#pragma once
#include <dlfcn.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

// The program's arguments are all name=value. Times are nanoseconds.
inline std::map<std::string, std::string> settings;

// A setting that is absent counts as zero.
inline int64_t setting(const std::string& name) {
  auto found = settings.find(name);
  return found == settings.end() ? 0 : std::stoll(found->second);
}

inline std::vector<std::string> list(const std::string& name) {
  std::vector<std::string> items;
  std::istringstream text(settings.at(name));
  for (std::string item; std::getline(text, item, ',');) items.push_back(item);
  return items;
}

inline std::string file_of(const std::string& node, const char* suffix) {
  return settings.at("dir") + "/" + node + suffix;
}

// The steady clock is CLOCK_MONOTONIC.
inline int64_t now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

inline void spin_for(int64_t span) {
  for (int64_t end = now() + span; now() < end;) continue;
}

// Account keeps the events of this process's nodes in memory, so that no disk delays a message.
class Account {
 public:
  void add(const std::string& node, const char* kind, uint64_t number, int64_t time = now()) {
    std::lock_guard<std::mutex> guard(lock);
    events.push_back({&node, kind, number, time});
  }

  void write() {
    std::lock_guard<std::mutex> guard(lock);
    std::ofstream file(file_of(list("nodes").front(), ".account"));
    for (const Event& e : events) {
      file << R"({"node":")" << *e.node << R"(","kind":")" << e.kind << R"(","number":)" << e.number << R"(,"time":)"
           << e.time << "}\n";
    }
    if (!file.flush()) throw std::runtime_error("cannot write the account");
  }

 private:
  struct Event {
    const std::string* node;
    const char* kind;
    uint64_t number;
    int64_t time;
  };
  std::mutex lock;
  std::deque<Event> events;
};

// Gpu drives the fake of scripts/shapes/robot, whose kernels take their duration and a place for their end time.
class Gpu {
 public:
  Gpu() : driver(dlopen("libcuda.so.1", RTLD_NOW)) {
    if (!driver) throw std::runtime_error(dlerror());
    call("cuInit", 0u);
    call("cuDevicePrimaryCtxRetain", &context, 0);
    call("cuCtxSetCurrent", context);
    call("cuStreamCreate", &stream, NON_BLOCKING);
    call("cuModuleGetFunction", &kernel, nullptr, "detect");
  }

  // Runs a kernel, waits for it, and returns when it ended.
  int64_t run(int64_t duration) {
    int64_t end = 0;
    int64_t* end_address = &end;
    void* parameters[] = {&duration, &end_address};
    call("cuCtxSetCurrent", context);  // a multi-threaded executor calls from any thread
    call("cuLaunchKernel", kernel, 64u, 1u, 1u, 256u, 1u, 1u, 0u, stream, parameters, nullptr);
    call("cuStreamSynchronize", stream);
    return end;
  }

 private:
  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) {
    void*& function = functions[name];
    if (!function) function = dlsym(driver, name);
    if (!function || reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)) throw std::runtime_error(name);
  }

  static constexpr unsigned NON_BLOCKING = 1;
  void *driver, *context, *stream, *kernel;
  std::map<std::string, void*> functions;
};
