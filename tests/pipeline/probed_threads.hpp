/// What the tests of the probes build their pipelines from, and how they read the results.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include <weir/pipeline.hpp>

#include "host/cpus.hpp"
#include "pipeline/probes/audit.hpp"
#include "pipeline/probes/registry.hpp"

namespace weir::probed {

/// A bounded queue with its channel.
class Queue {
 public:
  Queue(Pipeline& pipeline, std::string_view name, std::size_t capacity)
      : channel(pipeline.channel(name, capacity)), capacity_(capacity) {}

  /// False once it is closed.
  bool push(Stamp item = {}) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return items_.size() < capacity_ || closed_; });
    if (closed_) return false;
    items_.push_back(item);
    if (!loses_wake_ups) changed_.notify_all();
    return true;
  }
  std::optional<Stamp> pop() {
    std::unique_lock lock(mutex_);
    ++pops_begun_;
    changed_.wait(lock, [&] { return !items_.empty() || closed_; });
    if (items_.empty()) return std::nullopt;
    const Stamp item = items_.front();
    items_.pop_front();
    changed_.notify_all();
    return item;
  }
  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }
  bool has_had_a_pop() {
    const std::scoped_lock lock(mutex_);
    return pops_begun_ > 0;
  }

  const Channel channel;
  bool loses_wake_ups = false;

 private:
  std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Stamp> items_;
  std::size_t pops_begun_ = 0;
  bool closed_ = false;
};

inline void sleep(Seconds time) { std::this_thread::sleep_for(time); }

inline void compute(Seconds time) {
  for (const Seconds end = host::thread_cpu_time() + time; host::thread_cpu_time() < end;) continue;
}

/// A virtual machine can bill a thread for time in which its host ran something else, so a test
/// must ask what its work has cost.
inline double cpu_seconds_of(void (*work)(Seconds), Seconds time) {
  const Seconds before = host::thread_cpu_time();
  work(time);
  return (host::thread_cpu_time() - before).count();
}

inline void spin(Seconds time) {
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) continue;
}

using Work = std::function<void(Worker& worker, int item)>;
using Queues = std::vector<Queue*>;

inline Work taking(Seconds time) {
  return [=](Worker&, int) { sleep(time); };
}

/// A thread that takes an item from each input, works, and gives one to each output; after `most`
/// items or the end of an input, it closes its outputs.
inline std::jthread start(Stage stage, const Queues& inputs, const Queues& outputs,
                          const Work& work, int most = 1 << 30) {
  return std::jthread([=] {
    Worker worker{stage};
    for (Queue* queue : inputs) static_cast<void>(worker.input(queue->channel));
    for (Queue* queue : outputs) static_cast<void>(worker.output(queue->channel));
    bool is_open = true;
    for (int number = 0; number < most && is_open; ++number) {
      std::optional<Stamp> born = Stamp{};
      for (Queue* queue : inputs) {
        if (born) born = worker.input(queue->channel).pop([&] { return queue->pop(); });
      }
      if (!born) break;
      const auto item = worker.item();
      if (inputs.empty()) born = worker.stamp();
      work(worker, number);
      for (Queue* queue : outputs) {
        is_open &= worker.output(queue->channel).push([&] { return queue->push(*born); }, 100);
      }
      if (outputs.empty()) worker.arrived(*born);
    }
    for (Queue* queue : outputs) queue->close();
  });
}

/// Its workers take each time for `speed_up` times shorter when they choose which items to time.
inline std::shared_ptr<probes::ProbeRegistry> registry_of_faster_machine(double speed_up) {
  probes::ProbeTiming timing = probes::timing_for(std::chrono::milliseconds{5}, false);
  timing.ticks_per_second *= speed_up;
  return std::make_shared<probes::ProbeRegistry>(timing);
}

/// Items of up to 1.8 s then pass for fast ones.
inline constexpr double always_sampled = 1e6;

inline Result result_of(probes::ProbeRegistry& registry) {
  registry.sample(probes::Depth::thorough);
  return {.runs = {probes::audited_analysis(registry.recording())}};
}

inline const Fields& named(const Result& result, const char* list, std::string_view name) {
  for (const Value& each : result.runs.at(0).details.at(list).list()) {
    if (each.fields().at("name").text() == name) return each.fields();
  }
  throw std::out_of_range(std::string{name});
}

inline double of_stage(const Result& result, std::string_view name, std::string_view metric) {
  return named(result, "stages", name).at("metrics").fields().at(metric).number();
}

inline double of_channel(const Result& result, std::string_view name, std::string_view metric) {
  return named(result, "channels", name).at("metrics").fields().at(metric).number();
}

/// "none" for null.
inline std::string verdict(const Result& result, std::string_view key) {
  const Value& value = result.runs.at(0).details.at("verdict").fields().at(key);
  return value.is_null() ? "none" : value.text();
}

}  // namespace weir::probed
