/// Hands lines to a log on a thread of its own, so that a log that blocks holds up nobody else.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <weir/units.hpp>

#include "host/new_task.hpp"

namespace weir::link {

/// Destroying it waits until the log has had every line that was kept.
class LogQueue {
 public:
  /// Under a megabyte, and enough for a burst of clients while the log is merely slow.
  static constexpr std::size_t max_waiting = 256;

  explicit LogQueue(std::function<void(const std::string&)> log) : log_(std::move(log)) {}

  /// Never waits for the log. A line that finds no room is dropped, and the log is told how many.
  void add(std::string line) {
    const std::scoped_lock lock(mutex_);
    if (waiting_.size() == max_waiting) {
      ++dropped_;
    } else {
      waiting_.push_back(std::move(line));
      has_lines_.notify_one();
    }
  }

 private:
  void pass_on(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (has_lines_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
      const std::vector<std::string> lines = std::exchange(waiting_, {});
      const std::uint64_t dropped = std::exchange(dropped_, 0);
      lock.unlock();
      for (const std::string& line : lines) log_(line);
      if (dropped > 0) log_("lines left out while the log was blocked: " + format_count(dropped));
      lock.lock();
    }
  }

  std::function<void(const std::string&)> log_;
  std::mutex mutex_;
  std::condition_variable_any has_lines_;
  std::vector<std::string> waiting_;
  std::uint64_t dropped_ = 0;
  std::jthread thread_ =
      host::start_thread<std::jthread>([this](const std::stop_token& stop) { pass_on(stop); });
};

}  // namespace weir::link
