/// Finds the highest rate that a link carries within a loss ratio. It knows nothing of sockets or
/// clocks: trials are a function.
///
/// An overloaded link delivers about its capacity, so one short flood gives a guess. If two further
/// overloads of different sizes deliver the same rate, that plateau is the upper bound, and one
/// full trial just under it usually ends the search. Otherwise the search widens its steps fourfold
/// until it has both bounds, and then bisects.
///
/// A policer's bucket can carry a whole trial well above its rate. That rate shows at the end of
/// trials that use the bucket up, and is a plateau too.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <weir/clock.hpp>
#include <weir/value.hpp>

namespace weir::link {

/// Rates are in messages a second.
struct SearchGoal {
  double loss = 0;
  /// (high - low) / high.
  double width = 0.005;
  Seconds final_trial{5};
  /// Never send faster.
  std::optional<double> ceiling;
};

struct Observation {
  std::uint64_t sent = 0;
  std::uint64_t lost = 0;
  /// How long the sending took, and the receiving.
  Seconds sending{};
  Seconds receiving{};
  /// The sender had to wait for the link.
  bool held_back = false;
  /// An end stalled, so the trial says little about the link.
  bool disturbed = false;
  /// The packets went from the server to the client.
  bool reverse = false;
  /// Where the lost ones died, as counts by cause and in a sentence or two; and whether most of
  /// them had crossed the link, and found no room at the receiver.
  Fields drops;
  std::string explanation;
  bool overflowed = false;
  /// The later half of the time from its first loss on, when any queue or token bucket was used up.
  Seconds late_time{};
  double late_sent = 0;
  double late_lost = 0;
};

enum class TrialOutcome {
  passed,
  lost,
  /// Too little was lost to fail, but only because queues were filling or holding the sender back.
  backlog,
  sender_short,
};

struct Trial {
  /// Nothing for "as fast as possible".
  std::optional<double> asked;
  Seconds length{};
  Observation seen;
  TrialOutcome outcome = TrialOutcome::passed;

  [[nodiscard]] double offered() const {
    return static_cast<double>(seen.sent) / seen.sending.count();
  }
  [[nodiscard]] double delivered() const {
    return static_cast<double>(seen.sent - seen.lost) / seen.receiving.count();
  }
  [[nodiscard]] double rate() const { return asked.value_or(offered()); }
};

TrialOutcome judge(std::optional<double> asked, const Observation& seen, double loss);

enum class SearchEnd {
  narrow,
  /// There are both bounds, but the time ran out, or the sender could not hold the rates between.
  wide,
  at_ceiling,
  at_sender_limit,
  nothing_passed,
  nothing_arrived,
  interrupted,
};

struct SearchResult {
  SearchEnd end = SearchEnd::narrow;
  /// Passed a trial of the final length.
  std::optional<double> low;
  /// Failed a trial, or lies just above the plateau.
  std::optional<double> high;
  /// What the link delivered however much it was overloaded, if that was one rate.
  std::optional<double> plateau;
  /// It came only after a faster burst.
  bool follows_burst = false;
  /// The trials that set `high` were all disturbed.
  bool high_is_doubtful = false;
  std::vector<Trial> trials;
};

/// Gives nothing to interrupt the search.
using RunTrial =
    std::function<std::optional<Observation>(std::optional<double> rate, Seconds length)>;

/// The search ends when its trials have taken this many times the final trial.
inline constexpr int search_budget = 16;

SearchResult search_capacity(const SearchGoal& goal, const RunTrial& run_trial);

}  // namespace weir::link
