/// One pair's run, on a thread of its own, so that its rank goes on answering rank 0.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include <weir/link.hpp>

#include "fleet/job/messages.hpp"
#include "host/event.hpp"

namespace weir::fleet {

class BackgroundRun {
 public:
  /// Sets the run up. It raises `event` whenever take_message() has something.
  BackgroundRun(LatencyOptions options, bool latency, const PrepareRun& order,
                const host::Event& event);
  /// Cuts the run short, and waits for it.
  ~BackgroundRun();

  void start();
  /// RunPrepared, and after start() the RunReport; or only a RunReport of why it could not be set
  /// up.
  std::optional<RankMessage> take_message();

 private:
  RunReport measure(const LatencyOptions& options, bool latency, const PrepareRun& order);
  bool await_start(Seconds limit);
  void announce(RankMessage message);

  const host::Event& event_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<RankMessage> message_;
  bool said_ready_ = false;
  bool may_start_ = false;
  std::atomic<bool> cancelled_ = false;
  std::jthread thread_;
};

}  // namespace weir::fleet
