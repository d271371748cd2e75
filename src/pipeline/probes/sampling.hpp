/// What the sampler does at each tick. It always pokes the workers, which is cheap. A reading costs
/// microseconds for each worker, so unless the user chose the interval, readings keep to a budget.
/// Looks at locks always do.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "host/cpus.hpp"
#include "pipeline/probes/registry.hpp"

namespace weir::probes {

class Sampling {
 public:
  explicit Sampling(std::optional<Seconds> chosen)
      : interval_(chosen.value_or(usual_interval)), has_budget_(!chosen) {}

  /// From one tick to the next.
  [[nodiscard]] Seconds interval() const { return interval_; }
  /// From one reading to the next, so far. Any thread may call it.
  [[nodiscard]] Seconds mean_interval() const {
    const std::uint64_t skipped = skipped_;
    const std::uint64_t taken = taken_;
    return interval_ *
           (taken == 0 ? 1 : 1 + static_cast<double>(skipped) / static_cast<double>(taken));
  }

  void tick(ProbeRegistry& registry) {
    // First, since workers that wake behind this thread stand still just where a lock is free.
    looks_.spend(interval_, true, [&] { registry.look_at_locks(); });
    registry.poke();
    const bool was_taken = readings_.spend(interval_, has_budget_, [&] {
      const auto now = std::chrono::steady_clock::now();
      const bool thorough = now - last_thorough_ >= thorough_period;
      if (thorough) last_thorough_ = now;
      registry.sample(thorough ? Depth::thorough : Depth::quick);
    });
    ++(was_taken ? taken_ : skipped_);
  }

 private:
  class Budget {
   public:
    /// Does the work and returns true, unless it `binds` and is used up.
    template <class Work>
    bool spend(Seconds passed, bool binds, Work work) {
      credit_ = std::min(credit_ + passed * share, most_credit);
      if (binds && credit_ < Seconds{}) return false;
      const Seconds before = host::thread_cpu_time();
      work();
      credit_ -= host::thread_cpu_time() - before;
      return true;
    }

   private:
    /// Of one core. It starts with some in hand, as a short run needs every reading.
    static constexpr double share = 0.003;
    static constexpr Seconds most_credit = std::chrono::milliseconds{10};

    Seconds credit_ = most_credit;
  };

  static constexpr Seconds usual_interval = std::chrono::milliseconds{5};
  /// Asking the kernel about another thread costs several microseconds.
  static constexpr Seconds thorough_period = std::chrono::milliseconds{20};

  Seconds interval_;
  bool has_budget_;
  Budget readings_;
  Budget looks_;
  std::chrono::steady_clock::time_point last_thorough_;
  std::atomic<std::uint64_t> taken_ = 0;
  std::atomic<std::uint64_t> skipped_ = 0;
};

}  // namespace weir::probes
