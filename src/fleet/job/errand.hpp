/// One pair's run, on a thread of its own, so that its rank goes on answering rank 0.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include <weir/link.hpp>

#include "fleet/job/messages.hpp"
#include "host/event.hpp"

namespace weir::fleet {

class Errand {
 public:
  /// Sets the run up. It raises `news` whenever take_news() has something.
  Errand(LatencyOptions options, bool latency, const Order& order, const host::Event& news);
  /// Cuts the run short, and waits for it.
  ~Errand();

  void go();
  /// Ready, and after go() the Report; or only a Report of why it could not be set up.
  std::optional<Message> take_news();

 private:
  Report measure(const LatencyOptions& options, bool latency, const Order& order);
  bool await_go(Seconds limit);
  void announce(Message message);

  const host::Event& event_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Message> news_;
  bool said_ready_ = false;
  bool may_go_ = false;
  std::atomic<bool> cancelled_ = false;
  std::jthread thread_;
};

}  // namespace weir::fleet
