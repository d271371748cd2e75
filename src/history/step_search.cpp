#include "history/step_search.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

namespace weir::history {
namespace {

using Form = RisingStretch::Form;
using Stretches = std::vector<RisingStretch>;

/// No answer moves the odds by more, since any may be wrong.
constexpr double most_odds = 50;
/// Other commits move a cost a little too.
constexpr double least_noise_share = 1.0 / 6;
/// With this share of the odds, a commit is compared with its parent.
constexpr double likely = 0.8;
constexpr std::size_t most_confirmations = 3;
/// Beside those that halving needs.
constexpr std::size_t spare_questions = 24;
/// A rise with more parts is gradual, and each costs builds.
constexpr std::size_t most_splits = 6;

/// The odds that a shift is the whole rise, and not none.
double odds_of(const CostShift& shift, double whole) {
  // An interval is about two standard errors wide each way, or more.
  const double noise = std::max(shift.margin / 2, least_noise_share * whole);
  const double logarithm = whole * (shift.size - whole / 2) / (noise * noise);
  return std::clamp(std::exp(logarithm), 1 / most_odds, most_odds);
}

/// A commit that can be measured, as far as is known.
struct Candidate {
  std::size_t place = 0;
  /// Of the step being after the candidate before it, and no later than this one.
  double odds = 1;
  std::size_t asked = 0;
};

class StretchSearch {
 public:
  StretchSearch(const RisingStretch& whole, const SearchTask& task, const ShiftMeter& measure,
                std::size_t& splits)
      : whole_(whole), task_(&task), measure_(&measure), splits_(&splits) {
    const auto count = static_cast<double>(whole.to - whole.from);
    for (std::size_t place = whole.from; place <= whole.to; ++place) {
      const bool is_suspect = std::ranges::count(task.suspects, place) > 0;
      const double odds = place == whole.from ? 0 : is_suspect ? count / (1 - likely) : 1;
      candidates_.push_back({place, odds, place == whole.from || place == whole.to ? 1U : 0U});
    }
    questions_left_ = 2 * std::bit_width(candidates_.size()) + spare_questions;
  }

  Stretches run() {
    while (questions_left_ > 0 && confirmations_ < most_confirmations) {
      const auto best = std::ranges::max_element(candidates_, {}, &Candidate::odds);
      const Stretches found = best->odds < likely * all_odds() ? probe(middle())
                              : best->asked == 0               ? probe(best)
                              : std::prev(best)->asked == 0    ? probe(std::prev(best))
                                                               : confirm(best);
      if (!found.empty()) return found;
    }
    return {{whole_.from, whole_.to, whole_.shift, Form::unclear}};
  }

 private:
  using At = std::vector<Candidate>::iterator;

  [[nodiscard]] double all_odds() const {
    return std::accumulate(candidates_.begin(), candidates_.end(), 0.0,
                           [](double sum, const Candidate& one) { return sum + one.odds; });
  }

  /// Never one of the ends.
  At middle() {
    double wanted = all_odds() / 2;
    auto at = candidates_.begin() + 1;
    for (wanted -= at->odds; at + 2 != candidates_.end() && wanted > (at + 1)->odds / 2;) {
      wanted -= (++at)->odds;
    }
    return at;
  }

  Stretches probe(At at) {
    const double whole = whole_.shift.size;
    const std::optional<CostShift> shift =
        (*measure_)({whole_.from, at->place, whole, at->asked++ == 0});
    if (!shift) {
      std::next(at)->odds += at->odds;
      candidates_.erase(at);
      return {};
    }
    --questions_left_;
    const double odds = odds_of(*shift, whole);
    for (auto earlier = candidates_.begin(); earlier <= at; ++earlier) earlier->odds *= odds;
    const double least = std::min(task_->threshold, whole / 4);
    const bool is_between =
        shift->size - shift->margin > least && shift->size + shift->margin < whole - least;
    return is_between ? split(at->place) : Stretches{};
  }

  Stretches confirm(At at) {
    ++confirmations_;
    const std::size_t parent = std::prev(at)->place;
    const CostShift shift = compare(parent, at->place);
    if (shift.is_slower) return {{parent, at->place, shift}};
    at->odds *= odds_of(shift, whole_.shift.size);
    return {};
  }

  /// At a commit that has only a part of the rise. Nothing if that does not hold up.
  Stretches split(std::size_t place) {
    const RisingStretch gradual{whole_.from, whole_.to, whole_.shift, Form::gradual};
    const std::array halves{RisingStretch{whole_.from, place, compare(whole_.from, place)},
                            RisingStretch{place, whole_.to, compare(place, whole_.to)}};
    const auto is_slower = [](const RisingStretch& half) { return half.shift.is_slower; };
    const auto rises = [](const RisingStretch& half) {
      return half.shift.size > half.shift.margin;
    };
    if (std::ranges::all_of(halves, rises) &&
        (std::ranges::none_of(halves, is_slower) || ++*splits_ > most_splits)) {
      return {gradual};
    }
    Stretches all;
    for (const RisingStretch& half : halves) {
      if (!is_slower(half)) continue;
      std::ranges::copy(StretchSearch{half, *task_, *measure_, *splits_}.run(),
                        std::back_inserter(all));
    }
    return all;
  }

  [[nodiscard]] CostShift compare(std::size_t from, std::size_t to) const {
    return (*measure_)({from, to}).value_or(CostShift{.margin = INFINITY});
  }

  RisingStretch whole_;
  const SearchTask* task_;
  const ShiftMeter* measure_;
  std::size_t* splits_;
  std::vector<Candidate> candidates_;
  std::size_t questions_left_ = 0;
  std::size_t confirmations_ = 0;
};

}  // namespace

std::vector<RisingStretch> find_rises(const SearchTask& task, const ShiftMeter& measure) {
  std::size_t splits = 0;
  return StretchSearch{{0, task.last, task.whole}, task, measure, splits}.run();
}

}  // namespace weir::history
