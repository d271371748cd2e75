#include "link/capacity/search.hpp"

#include <algorithm>
#include <cmath>

namespace weir::link {
namespace {

/// A pause this long at the end of a trial is a virtual machine's, and no backlog.
constexpr Seconds pause_allowance{0.005};
constexpr double step_growth = 4;
constexpr double largest_step = 0.5;
/// A paced sender cannot quite hold the rate that it reaches flat out.
constexpr double sender_margin = 0.05;
/// A plateau is looked for only if the link can be overloaded by this much.
constexpr double least_overload = 0.1;
/// The search gives up below this share of the first trial's rate, or this many messages a trial.
constexpr double floor_share = 1e-3;
constexpr double least_messages = 10;
/// A sender that takes longer than planned by this factor did not hold the rate.
constexpr double late_sender_factor = 1.002;
/// Of a step that should just make the interval narrow, so that rounding does not leave it wide.
constexpr double step_share = 0.999;
/// After so many guesses from what failed trials delivered, the search only steps and bisects.
constexpr int most_guesses = 4;
/// For passed_by_chance(): a trial this many times as fast, and so few drops to be expected at its
/// share of loss that a trial may well meet none.
constexpr double far_faster = 3;
constexpr double few_expected_drops = 5;
/// A trial whose end delivered this share less than the whole of it began with a burst.
constexpr double least_burst_share = 0.02;

struct SearchInterrupted {};

/// What an overloaded link delivered at the end of a trial, and the share by which that can be off.
struct LateRate {
  double rate;
  double error;
  bool follows_burst;
};

std::optional<LateRate> late_rate_of(const Trial& trial) {
  const Observation& seen = trial.seen;
  const double arrived = seen.late_sent - seen.late_lost;
  if (seen.late_lost <= 0 || arrived < least_messages || seen.overflowed || seen.held_back) {
    return std::nullopt;
  }
  const double rate = arrived / seen.late_time.count();
  // An end that paused has moved messages into that time, or out of it.
  const double moved = std::abs(seen.late_sent / seen.late_time.count() / trial.offered() - 1);
  const double error = std::max(2 / arrived, moved);
  if (error > least_burst_share) return std::nullopt;
  return LateRate{rate, error, rate * (1 + least_burst_share + error) < trial.delivered()};
}

class CapacitySearch {
 public:
  CapacitySearch(const SearchGoal& goal, const RunTrial& run_trial)
      : goal_(goal),
        run_trial_(run_trial),
        short_trial_(std::min(goal.final_trial,
                              std::clamp(goal.final_trial / 10, Seconds{0.1}, Seconds{1}))),
        ceiling_(goal.ceiling.value_or(INFINITY)),
        step_(goal.width) {}

  SearchResult run() {
    try {
      std::optional<SearchEnd> end = open();
      while (!end) {
        see_through_burst();
        if (!(end = ending())) try_next_rate();
      }
      result_.end = *end;
      if (result_.low && passed_by_chance(*result_.low)) {
        result_.low = result_.high = std::nullopt;
        result_.end = SearchEnd::nothing_passed;
      }
    } catch (const SearchInterrupted&) {
      result_.end = SearchEnd::interrupted;
    }
    return std::move(result_);
  }

 private:
  /// The first trial goes as fast as is allowed.
  std::optional<SearchEnd> open() {
    const Trial first =
        goal_.ceiling ? trial_twice(goal_.ceiling, short_trial_) : trial({}, short_trial_);
    if (first.seen.lost == first.seen.sent) return SearchEnd::nothing_arrived;
    floor_ = std::max(first.delivered() * floor_share, least_messages / goal_.final_trial.count());
    // A rate that was asked for gets its full trial, however low it is.
    if (goal_.ceiling) floor_ = std::min(floor_, *goal_.ceiling * (1 - largest_step));
    if (first.outcome == TrialOutcome::passed) {
      if (!goal_.ceiling) lower_ceiling(first);
      guess_ = ceiling_;
    } else if (goal_.ceiling) {
      note_failure(first);
    } else {
      // One flood may be a noisy one, so it is a hint and not yet a bound.
      if (!first.seen.held_back) lower_ceiling(first);
      note_delivery(first);
      if (!guess_) guess_ = std::min(first.delivered(), ceiling_);
    }
    if (saturated_at_) {
      find_plateau(*saturated_at_, first.seen.held_back ? INFINITY : first.offered());
    }
    return std::nullopt;
  }

  /// A link that drops a small share at any rate passes a trial that is too small to meet a drop.
  /// It shows in a far faster trial that lost little more, where a full link would have lost most.
  [[nodiscard]] bool passed_by_chance(double low) const {
    std::uint64_t most_passed = 0;
    for (const Trial& one : result_.trials) {
      if (one.outcome == TrialOutcome::passed) most_passed = std::max(most_passed, one.seen.sent);
    }
    return std::ranges::any_of(result_.trials, [&](const Trial& faster) {
      const double share =
          static_cast<double>(faster.seen.lost) / static_cast<double>(faster.seen.sent);
      return faster.outcome == TrialOutcome::lost && faster.delivered() > far_faster * low &&
             share * static_cast<double>(most_passed) < few_expected_drops;
    });
  }

  /// A trial just over the capacity cannot give a tight upper bound: token buckets and queues take
  /// up a small excess for many seconds. The rate that comes out of a full link can.
  void find_plateau(double about, double reachable) {
    const double overload = std::min(1.0, std::min(ceiling_, reachable) / about - 1);
    if (overload < least_overload) return;
    const Seconds length = std::max(short_trial_, goal_.final_trial / 2);
    const double tolerance = std::max(goal_.width / 2, 2 / (about * length.count()));
    std::vector<double> seen;
    for (const double share : {1.0, 0.5, 0.75}) {
      const Trial full = trial(about * (1 + overload * share), length);
      if (full.outcome == TrialOutcome::passed) return;
      if (full.seen.disturbed || full.outcome == TrialOutcome::sender_short) continue;
      const double delivered = full.delivered();
      for (const double earlier : seen) {
        if (std::abs(delivered / earlier - 1) <= tolerance)
          return accept_plateau(std::max(delivered, earlier));
      }
      seen.push_back(delivered);
    }
  }

  /// Two trials must agree, since other traffic that begins midway looks the same.
  void see_through_burst() {
    std::vector<LateRate> rates;
    for (const Trial& one : result_.trials) {
      if (const std::optional<LateRate> late = late_rate_of(one)) rates.push_back(*late);
    }
    std::ranges::sort(rates, {}, &LateRate::rate);
    const auto pair = std::ranges::adjacent_find(rates, [&](const LateRate& a, const LateRate& b) {
      return (a.follows_burst || b.follows_burst) &&
             b.rate / a.rate - 1 <= std::max({goal_.width / 2, a.error, b.error});
    });
    if (pair == rates.end() || result_.follows_burst) return;
    LateRate lasting = std::ranges::min(*pair, *std::next(pair), {}, &LateRate::error);
    const double bound = std::min(result_.high.value_or(INFINITY), ceiling_);
    if (lasting.rate / (1 - goal_.loss) * (1 + least_burst_share) > bound) return;
    if (lasting.error > goal_.width / 2) {
      const Trial full = trial(std::min(2 * lasting.rate, ceiling_), goal_.final_trial);
      const LateRate closer = late_rate_of(full).value_or(lasting);
      if (closer.error < lasting.error) lasting = closer;
    }
    accept_plateau(lasting.rate);
    result_.follows_burst = true;
    promising_.reset();
    if (result_.low >= result_.high) result_.low.reset();
  }

  void accept_plateau(double delivered) {
    result_.plateau = delivered;
    saturated_at_ = delivered / (1 - goal_.loss);
    result_.high = *saturated_at_ / (1 - goal_.width / 2);
    result_.high_is_doubtful = false;
    guess_ = *result_.high * (1 - goal_.width * step_share);
  }

  [[nodiscard]] std::optional<SearchEnd> ending() const {
    const std::optional<double> low = result_.low;
    const std::optional<double> high = result_.high;
    if (low && high && is_narrow(*low, *high)) return SearchEnd::narrow;
    if (low && *low >= ceiling_) {
      return high                        ? SearchEnd::wide
             : ceiling_ == goal_.ceiling ? SearchEnd::at_ceiling
                                         : SearchEnd::at_sender_limit;
    }
    if (!low && std::min(high.value_or(INFINITY), ceiling_) <= floor_)
      return SearchEnd::nothing_passed;
    if (spent_ >= goal_.final_trial * search_budget)
      return low ? SearchEnd::wide : SearchEnd::nothing_passed;
    return std::nullopt;
  }

  void try_next_rate() {
    const bool guessed = guess_.has_value();
    const double rate = std::min(next_rate(), ceiling_);
    guess_.reset();
    if (shorts_agree_ && short_trial_ < goal_.final_trial && rate != promising_) {
      const Trial quick = trial_twice(rate, short_trial_);
      // A short trial is soon spoilt by a busy machine; a full one may still hold the rate.
      const bool spoilt = quick.outcome == TrialOutcome::sender_short && result_.high;
      if (quick.outcome != TrialOutcome::passed && !spoilt) return note_failure(quick);
      if (!spoilt && !guessed && !would_settle(rate)) {
        promising_ = rate;
        return note_direction(true);
      }
    }
    const Trial full = trial_twice(rate, goal_.final_trial);
    promising_.reset();
    if (full.outcome != TrialOutcome::passed) {
      shorts_agree_ = false;
      return note_failure(full);
    }
    result_.low = rate;
    note_direction(true);
    if (guessed) step_ = goal_.width;
  }

  [[nodiscard]] double next_rate() const {
    if (guess_) return *guess_;
    const std::optional<double> low = std::max(result_.low, promising_);
    const double high = result_.high.value_or(INFINITY);
    if (!low) return std::max(std::min(high, ceiling_) * (1 - step_ * step_share), floor_);
    if (is_narrow(*low, high) || *low >= ceiling_) return *low;
    const double middle = std::sqrt(*low * high);
    return rising_ ? std::min(*low / (1 - step_ * step_share), middle) : middle;
  }

  [[nodiscard]] bool is_narrow(double low, double high) const {
    return low >= high * (1 - goal_.width);
  }

  /// A long trial at this rate could end the search, by passing or by failing.
  [[nodiscard]] bool would_settle(double rate) const {
    return rate >= ceiling_ || (result_.high && is_narrow(rate, *result_.high)) ||
           (result_.low && is_narrow(*result_.low, rate));
  }

  void note_direction(bool rising) {
    step_ = rising == rising_ ? std::min(step_ * step_growth, largest_step) : goal_.width;
    rising_ = rising;
  }

  void note_failure(const Trial& failed) {
    if (failed.outcome == TrialOutcome::sender_short) {
      lower_ceiling(failed);
      if (promising_ > ceiling_) promising_.reset();
      guess_ = ceiling_;
      return;
    }
    result_.high = failed.rate();
    result_.high_is_doubtful = failed.seen.disturbed;
    note_direction(false);
    note_delivery(failed);
  }

  void lower_ceiling(const Trial& flat_out) {
    // With a plateau, the sender has been seen to go faster, and was only late.
    ceiling_ = std::min({ceiling_, flat_out.offered(), flat_out.rate()}) *
               (1 - (result_.plateau ? goal_.width : sender_margin));
  }

  /// A link that delivered clearly less than it was offered has shown about what it can carry.
  void note_delivery(const Trial& failed) {
    const double carried = failed.delivered() / (1 - goal_.loss);
    if (!failed.seen.held_back && is_narrow(carried, failed.rate())) return;
    saturated_at_ = std::max(saturated_at_.value_or(0), carried);
    const double guess = std::min(carried * (1 - goal_.width / 2), failed.rate() * (1 - step_));
    if (guess > std::max(floor_, result_.low.value_or(0)) && guesses_++ < most_guesses) {
      guess_ = guess;
      if (promising_ > guess) promising_.reset();
    }
  }

  /// One failure may be noise, unless an earlier trial has shown the link to be full at that rate.
  Trial trial_twice(std::optional<double> rate, Seconds length) {
    Trial last = trial(rate, length);
    for (int tries = 1; last.outcome != TrialOutcome::passed; ++tries) {
      const bool expected = last.outcome != TrialOutcome::sender_short && saturated_at_ &&
                            last.rate() > *saturated_at_ &&
                            is_narrow(*saturated_at_, last.delivered() / (1 - goal_.loss));
      const bool spoilt =
          last.seen.disturbed || (last.outcome == TrialOutcome::sender_short && result_.plateau);
      if (tries >= (spoilt ? 3 : expected ? 1 : 2)) break;
      last = trial(rate, length);
    }
    return last;
  }

  Trial trial(std::optional<double> rate, Seconds length) {
    if (rate) length = std::clamp(Seconds{least_messages / *rate}, length, goal_.final_trial);
    const std::optional<Observation> seen = run_trial_(rate, length);
    if (!seen) throw SearchInterrupted{};
    spent_ += length;
    return result_.trials.emplace_back(Trial{rate, length, *seen, judge(rate, *seen, goal_.loss)});
  }

  const SearchGoal& goal_;
  const RunTrial& run_trial_;
  const Seconds short_trial_;
  SearchResult result_;
  Seconds spent_{};
  double floor_ = 0;
  double ceiling_;

  std::optional<double> guess_;
  int guesses_ = 0;
  std::optional<double> saturated_at_;
  /// Passed a short trial, and has had no long one.
  std::optional<double> promising_;
  /// No long trial has failed after a short one passed. Once one has, short ones are a waste.
  bool shorts_agree_ = true;
  bool rising_ = false;
  double step_;
};

}  // namespace

TrialOutcome judge(std::optional<double> asked, const Observation& seen, double loss) {
  const auto sent = static_cast<double>(seen.sent);
  if (static_cast<double>(seen.lost) > loss * sent) return TrialOutcome::lost;
  Seconds planned = asked ? Seconds{sent / *asked} : seen.sending;
  // A gap on top, since the time from first to last arrival is only known to within one.
  const Seconds allowance = pause_allowance + planned / sent;
  if (!seen.held_back) {
    if (seen.sending > planned * late_sender_factor + allowance) return TrialOutcome::sender_short;
    planned = std::max(planned, seen.sending);
  }
  // What is still queued at the end would be lost in a longer trial.
  const double delivered =
      (sent - static_cast<double>(seen.lost)) / sent * ((planned + allowance) / seen.receiving);
  return delivered < 1 - loss || (!asked && seen.held_back) ? TrialOutcome::backlog
                                                            : TrialOutcome::passed;
}

SearchResult search_capacity(const SearchGoal& goal, const RunTrial& run_trial) {
  return CapacitySearch{goal, run_trial}.run();
}

}  // namespace weir::link
