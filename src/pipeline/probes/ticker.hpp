/// A thread that calls a function again and again, at uneven gaps so as not to beat with anything
/// periodic in the program. It takes none of the program's signals.
#pragma once

#include <pthread.h>

#include <condition_variable>
#include <csignal>
#include <functional>
#include <mutex>
#include <random>
#include <thread>

#include <weir/clock.hpp>

#include "host/new_task.hpp"

namespace weir::probes {

class Ticker {
 public:
  /// The gaps are `interval` on average, give or take `jitter` of that. `tick` must not throw.
  Ticker(const char* name, Seconds interval, double jitter, std::function<void()> tick) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
    try {
      thread_ = host::start_thread([=, this, tick = std::move(tick)] {
        pthread_setname_np(pthread_self(), name);
        std::minstd_rand random;
        std::uniform_real_distribution factor{1 - jitter, 1 + jitter};
        while (sleep_for(interval * factor(random))) tick();
      });
    } catch (...) {
      restore();
      throw;
    }
    restore();
  }

  ~Ticker() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;

 private:
  bool sleep_for(Seconds time) {
    std::unique_lock lock(mutex_);
    return !wake_.wait_for(lock, time, [this] { return stopping_; });
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace weir::probes
