/// Tells a spin-wait from work by experiment. In items chosen at random, a timer's signal puts the
/// thread to sleep half the time. Work then needs as much CPU as ever. A wait needs less, as the
/// device went on meanwhile.
#pragma once

#include <ctime>
#include <mutex>
#include <optional>
#include <random>
#include <vector>

#include <weir/clock.hpp>

namespace weir::probes {

/// The CPU time of one item, and how long its thread was paused in it.
struct TrialItem {
  bool chosen = false;
  Seconds cpu{};
  Seconds paused{};
};

/// The part of the CPU time that pausing saves; nothing unless that is surely a large part.
std::optional<double> spin_share(const std::vector<TrialItem>& items);

/// Takes a real-time signal that has no handler, for good, since one may still be on its way when a
/// trial ends. Throws MeasureError if there is none.
void prepare_pauses();

/// The items of one stage's trial. Any thread may call it.
class SpinTrial {
 public:
  /// Shorter items cannot hold a pause.
  static constexpr Seconds least_item = std::chrono::microseconds{400};

  void start(Seconds usual_item);
  std::vector<TrialItem> stop();

  struct Plan {
    bool chosen = false;
    Seconds pause{};
    Seconds first{};
    Seconds period{};
  };
  Plan plan_item();
  void add(const TrialItem& item);

 private:
  std::mutex mutex_;
  Seconds pause_{};
  std::vector<TrialItem> items_;
  std::minstd_rand random_;
};

/// One item under trial, on the thread that works on it.
class PausedItem {
 public:
  explicit PausedItem(const SpinTrial::Plan& plan);
  ~PausedItem();
  PausedItem(const PausedItem&) = delete;
  PausedItem& operator=(const PausedItem&) = delete;

  /// Only work is paused and counted, so that no signal breaks into a wait on a queue.
  void set_working(bool working);
  TrialItem finish();

 private:
  SpinTrial::Plan plan_;
  std::optional<timer_t> timer_;
  bool working_ = false;
  TrialItem item_;
};

}  // namespace weir::probes
