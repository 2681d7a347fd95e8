// Runs some of the robot's nodes on rclcpp. nodes.py does the same on rclpy, and stack.go makes the settings of both.
// The processes agree on when to begin and end through files, so that the topics carry nothing else.
#include <atomic>
#include <csignal>
#include <filesystem>
#include <optional>
#include <rclcpp/rclcpp.hpp>
#include <sensor_msgs/msg/image.hpp>
#include <std_msgs/msg/u_int64.hpp>
#include <thread>

#include "support.h"

using namespace std::chrono_literals;
using Image = sensor_msgs::msg::Image;
using Number = std_msgs::msg::UInt64;

const std::string IMAGE_TOPIC = "/camera/image_raw";
constexpr auto POLL = 10ms;
constexpr int DISCOVERY_POLLS = 6000, IDLE_POLLS = 15;

Account account;

uint64_t number_of(const Image& image) { return std::stoull(image.header.frame_id); }

uint64_t number_of(const Number& message) { return message.data; }

void mark(const std::string& node, const char* suffix) { std::ofstream file(file_of(node, suffix)); }

bool is_marked(const std::string& node, const char* suffix) { return std::filesystem::exists(file_of(node, suffix)); }

bool all_marked(const char* suffix, const std::string& before = "") {
  for (const std::string& node : list("all")) {
    if (node == before) break;
    if (!is_marked(node, suffix)) return false;
  }
  return true;
}

// Stage is any node of the robot. Its settings say what it reads and writes, and whether a timer drives it.
class Stage : public rclcpp::Node {
 public:
  explicit Stage(const std::string& name)
      : Node(name, rclcpp::NodeOptions().use_intra_process_comms(setting("intra"))), name(name) {
    rclcpp::QoS qos(setting("depth"));
    for (const std::string& topic : list(name + ".in")) {
      inputs.push_back(topic == IMAGE_TOPIC ? subscribe<Image>(topic, qos) : subscribe<Number>(topic, qos));
    }
    for (const std::string& topic : list(name + ".out")) {
      if (topic == IMAGE_TOPIC) output = images = create_publisher<Image>(topic, qos);
      else output = numbers = create_publisher<Number>(topic, qos);
    }
    if (gpu_time) gpu.emplace();
  }

  bool is_discovered() const {
    for (const auto& input : inputs) {
      if (input->get_publisher_count() < count(input->get_topic_name(), ".publishers")) return false;
    }
    return !output || output->get_subscription_count() >= count(output->get_topic_name(), ".subscribers");
  }

  void start() {
    if (period) timer = create_wall_timer(std::chrono::nanoseconds(period), [this] { on_tick(); });
  }

  // A source is done after its last message. Another node is done when those before it are, and it has been idle
  // for some polls.
  void mark_if_done() {
    bool had_input = new_input.exchange(false);
    bool idle = !had_input && !unfinished && all_marked(".done", name);
    idle_polls = idle ? idle_polls + 1 : 0;
    if (inputs.empty() ? !exhausted : idle_polls < IDLE_POLLS) return;
    mark(name, ".done");
    if (timer) timer->cancel();  // It would keep the nodes after it from ever being idle.
  }

  const std::string name;

 private:
  static size_t count(const std::string& topic, const char* suffix) { return setting(topic + suffix); }

  template <typename Message>
  rclcpp::SubscriptionBase::SharedPtr subscribe(const std::string& topic, const rclcpp::QoS& qos) {
    return create_subscription<Message>(topic, qos, [this](std::shared_ptr<const Message> message) {
      on_message(number_of(*message));
    });
  }

  void on_message(uint64_t number) {
    account.add(name, "start", number);
    new_input = true;
    unfinished = true;
    latest = number;
    if (!period) process(number);
    account.add(name, "end", number);
  }

  void on_tick() {
    if (inputs.empty()) latest = first + processed;
    account.add(name, "tick-start", latest);
    if (latest) process(latest);
    account.add(name, "tick-end", latest);
    if (inputs.empty() && processed == messages) {
      timer->cancel();
      exhausted = true;
    }
  }

  void process(uint64_t number) {
    if (dies_after && processed == dies_after) {
      account.write();
      raise(SIGKILL);
    }
    rclcpp::Time stamp = now();
    spin_for(work + fault("fault", number));
    if (gpu) {
      int64_t duration = gpu_time + fault("gpu-fault", number);
      account.add(name, "launch", number);
      account.add(name, "gpu-end", number, gpu->run(duration));
    }
    if (images) {
      auto image = std::make_unique<Image>();
      image->header.stamp = stamp;
      image->header.frame_id = std::to_string(number);
      account.add(name, "publish", number);
      images->publish(std::move(image));
    }
    if (numbers) {
      auto message = std::make_unique<Number>();
      message->data = number;
      account.add(name, "publish", number);
      numbers->publish(std::move(message));
    }
    processed++;
    unfinished = false;
  }

  // Returns the delay that is planted here for a message. A timer that uses the message again is not delayed again.
  int64_t fault(const char* kind, uint64_t number) {
    int64_t delay = setting(name + "." + kind + "." + std::to_string(number));
    if (!delay || number == last_delayed) return 0;
    last_delayed = number;
    account.add(name, kind, number);
    return delay;
  }

  const int64_t period = setting(name + ".period"), work = setting(name + ".work"), gpu_time = setting(name + ".gpu");
  const int64_t first = setting(name + ".first"), messages = setting(name + ".messages");
  const int64_t dies_after = setting(name + ".dies_after");

  std::vector<rclcpp::SubscriptionBase::SharedPtr> inputs;
  rclcpp::PublisherBase::SharedPtr output;  // one of the next two, or none
  rclcpp::Publisher<Image>::SharedPtr images;
  rclcpp::Publisher<Number>::SharedPtr numbers;
  rclcpp::TimerBase::SharedPtr timer;
  std::optional<Gpu> gpu;

  // A node's callbacks are in one group, so they never overlap. Only mark_if_done runs beside them.
  uint64_t latest = 0, last_delayed = 0;
  int64_t processed = 0;
  std::atomic<bool> new_input{false}, unfinished{false}, exhausted{false};
  int idle_polls = 0;
};

using Stages = std::vector<std::shared_ptr<Stage>>;

void await_discovery(const Stages& stages) {
  for (int polls = 0; !all_marked(".ready"); polls++) {
    if (polls == DISCOVERY_POLLS || !rclcpp::ok()) throw std::runtime_error("the nodes did not find each other");
    for (const auto& stage : stages) {
      if (stage->is_discovered()) mark(stage->name, ".ready");
    }
    std::this_thread::sleep_for(POLL);
  }
  std::this_thread::sleep_for(5 * POLL);  // for the other processes to see the last mark
}

void await_end(const Stages& stages) {
  while (rclcpp::ok() && !all_marked(".done")) {
    for (const auto& stage : stages) stage->mark_if_done();
    std::this_thread::sleep_for(POLL);
  }
}

int main(int argc, char** argv) {
  for (std::string argument : std::vector<std::string>(argv + 1, argv + argc)) {
    size_t equals = argument.find('=');
    settings[argument.substr(0, equals)] = argument.substr(equals + 1);
  }
  rclcpp::init(0, nullptr);
  std::shared_ptr<rclcpp::Executor> executor;
  if (size_t threads = setting("threads")) {
    executor = std::make_shared<rclcpp::executors::MultiThreadedExecutor>(rclcpp::ExecutorOptions(), threads);
  } else {
    executor = std::make_shared<rclcpp::executors::SingleThreadedExecutor>();
  }
  Stages stages;
  for (const std::string& name : list("nodes")) stages.push_back(std::make_shared<Stage>(name));
  await_discovery(stages);
  for (const auto& stage : stages) {
    stage->start();
    executor->add_node(stage);
  }
  std::thread supervisor([&] {
    await_end(stages);
    executor->cancel();
  });
  executor->spin();
  supervisor.join();
  account.write();
  rclcpp::shutdown();
}
