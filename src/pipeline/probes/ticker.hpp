/// A thread that calls a function again and again, at uneven gaps so as not to beat with anything
/// periodic in the program. It takes none of the program's signals.
#pragma once

#include <pthread.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <random>
#include <thread>

#include <weir/clock.hpp>

#include "host/blocked_signals.hpp"
#include "host/new_task.hpp"
#include "host/streams.hpp"

namespace weir::probes {

/// For work that has no caller to throw to.
template <class Work>
void or_complain(Work work) noexcept {
  try {
    work();
  } catch (const std::exception& error) {
    host::complain(error.what());
  }
}

class Ticker {
 public:
  /// The gaps are `interval` on average, give or take `jitter` of that.
  Ticker(const char* name, Seconds interval, double jitter, std::function<void()> tick) {
    const host::BlockedSignals blocked;
    thread_ =
        host::start_thread<std::jthread>([=, tick = std::move(tick)](const std::stop_token& stop) {
          pthread_setname_np(pthread_self(), name);
          std::minstd_rand random;
          std::uniform_real_distribution factor{1 - jitter, 1 + jitter};
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any wake;
          const auto is_stopping = [&] { return stop.stop_requested(); };
          while (!wake.wait_for(lock, stop, interval * factor(random), is_stopping))
            or_complain(std::cref(tick));
        });
  }

 private:
  std::jthread thread_;
};

}  // namespace weir::probes
