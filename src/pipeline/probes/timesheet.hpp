/// Bills one worker's time to its accounts, from as few readings of the clock as will do. It is
/// handed those readings, so it is tested on simulated time.
///
/// While the worker ends an item less often than every 2 µs, each change of state is timed. Beyond
/// that, an item is timed about every 160 µs, at random so as not to beat with a periodic cost. The
/// time between is still known in total, and is shared out by two kinds of evidence:
///
/// - a short span stands for all the items that were skipped before it;
/// - a long span is rare, so it is found by the sampler, which pokes the worker into timing the end
///   of whatever it is doing. One that outlasts the sampling interval is never missed, and a
///   shorter one stands for a whole interval.
#pragma once

#include <array>
#include <deque>
#include <random>

#include <weir/pipeline_detail.h>
#include <weir/clock.hpp>

#include "pipeline/probes/published.hpp"
#include "pipeline/probes/time_table.hpp"

namespace weir::probes {

enum class Activity { idle, working, device, starved, blocked };

/// It has cache lines to itself, as its worker writes them for every item.
struct alignas(64) Account : weir_account {
  Account(Activity what, std::size_t where) : weir_account{}, activity(what), channel(where) {}

  Activity activity;
  /// If it is starved or blocked.
  std::size_t channel;
  Published<std::int64_t> ticks;
  /// Its weight when untimed ticks are shared out.
  double evidence = 0;
};

struct ProbeTiming {
  double ticks_per_second = 1e9;
  /// What two readings of the clock differ by with nothing between them.
  double reading_cost = 0;
  Ticks sampling_interval;
  /// Whether a worker with no time to spare has items of up to 50 µs sampled.
  bool samples_if_busy = false;

  [[nodiscard]] Ticks ticks(Seconds time) const {
    return {static_cast<std::int64_t>(time.count() * ticks_per_second)};
  }
};

/// Unless a member says otherwise, only the worker's thread may call it.
class Timesheet : public weir_worker {
 public:
  Timesheet(const ProbeTiming& timing, Instant start, std::uint32_t seed);
  Timesheet(const Timesheet&) = delete;
  Timesheet& operator=(const Timesheet&) = delete;

  [[nodiscard]] Account* find_account(Activity activity, std::size_t channel);
  /// No other thread may be reading accounts().
  Account& add_account(Activity activity, std::size_t channel = 0) {
    return accounts_.emplace_back(activity, channel);
  }

  /// Bills the time up to `now`, before a change of state. Returns how long the state lasted, or
  /// 0 if that is not known.
  Ticks end_span(Instant now);
  /// After end_span(): counts a batch of `count`, and decides when to time another.
  void end_item(Instant now, std::uint64_t count);
  /// The probe's own work took until `now`, so that goes to `account`, not to the next span.
  void skip_to(Instant now, Account& account);
  /// A span that was billed to `account` has turned out to be work.
  void count_as_work(Account& account, Ticks span);
  /// Shares out the untimed ticks.
  void settle();
  /// Time spent waiting for a core does not make items slow ones.
  void discount(Ticks time);

  /// Whether it is timing one item of many, in which the probe's own cost would show.
  [[nodiscard]] bool is_sampling() const { return weight_ > 1 && timing_spans_; }
  /// How many items the one in hand stands for; 0 if it was not chosen.
  [[nodiscard]] std::uint64_t weight() const { return timing_spans_ ? weight_ : 0; }

  // Any thread may call the rest.

  /// Makes the next probe call the library.
  void poke() { post(due, std::uint64_t{0}); }
  [[nodiscard]] const std::deque<Account>& accounts() const { return accounts_; }
  [[nodiscard]] const Account& current() const { return *static_cast<Account*>(peek(state)); }
  /// Time after this has not been billed.
  [[nodiscard]] Instant billed_until() const { return billed_until_.get(); }
  [[nodiscard]] bool has_skipped_items() const { return has_skipped_.get(); }
  [[nodiscard]] const TimeTable& item_times() const { return item_times_; }

  static constexpr std::size_t latest_kept = 64;
  [[nodiscard]] std::uint64_t timed_items() const { return timed_items_.get(); }
  /// The time of one of the `latest_kept` items before timed_items().
  [[nodiscard]] Ticks timed_item(std::uint64_t number) const {
    return latest_[number % latest_kept].get();
  }

 private:
  Ticks end_untimed_stretch(Account& left, Ticks passed);
  void end_timed_span(Account& left, Ticks span);
  void bill(Account& account, Ticks span);
  void record_item(std::uint64_t count);
  [[nodiscard]] double time_on_channels() const;
  void update_pace(Instant now);
  void plan_next();

  double reading_cost_;
  Ticks sampling_interval_;
  double slow_item_;
  double affordable_item_;
  double stretch_;
  Ticks least_long_span_;
  double evidence_memory_;

  std::deque<Account> accounts_;
  Published<Instant> billed_until_;

  /// Whether the present span began at `billed_until_`.
  bool timing_spans_ = true;
  /// What weight() gives; 0 while it finishes an item in which it was poked.
  std::uint64_t weight_ = 1;
  std::uint64_t last_timed_turn_ = 0;
  std::int64_t untimed_ = 0;
  Ticks long_span_;
  /// The item in hand: its working time, its short spans of any kind, and whether it had a long
  /// one.
  double item_ticks_ = 0;
  double short_ticks_ = 0;
  bool had_long_work_ = false;
  /// The mean of `short_ticks_`: a turn with no long span in it.
  double usual_turn_ = 0;

  /// Fading sums, whose ratio is the time from one item to the next.
  double pace_ticks_ = 0;
  double pace_turns_ = 0;
  /// The part of `pace_ticks_` that was spent starved or blocked, and the total as last seen.
  double pace_waits_ = 0;
  double paced_waits_ = 0;
  Instant paced_at_;
  std::uint64_t paced_turn_ = 0;
  /// The mean number of turns from one timed item to the next.
  std::uint64_t stride_ = 1;
  std::minstd_rand random_;

  Published<bool> has_skipped_;
  Published<std::uint64_t> timed_items_;
  std::array<Published<Ticks>, latest_kept> latest_;
  TimeTable item_times_;
};

}  // namespace weir::probes
