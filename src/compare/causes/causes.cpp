#include "compare/causes/causes.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "compare/causes/rises.hpp"
#include "compare/causes/twins.hpp"

namespace weir::compare::causes {
namespace {

/// For each side.
constexpr std::size_t least_loops = 2;
constexpr std::size_t most_loops = 40;
constexpr std::size_t most_causes = 5;
constexpr std::size_t most_stacks = 150;
/// Two processes of one program differ by fewer allocations or system calls, and by fewer faults.
constexpr double count_noise = 4;
constexpr double fault_noise = 16;
constexpr double least_count_change = 0.01;

FunctionPlace main_place_of(const FunctionTime& function) {
  const auto by_share = [](const auto& entry) { return entry.second; };
  return std::ranges::max_element(function.places, {}, by_share)->first;
}

/// The pass of one case.
class CauseSearch {
 public:
  CauseSearch(Run& run, Subject& subject, TwinFinder& twins)
      : run_(run), subject_(subject), twins_(twins) {}

  void sample(const CompareOptions& options) {
    const double ratio = keys_.ratio.of(run_).value_or(1);
    const auto deadline = std::chrono::steady_clock::now() + options.max_time;
    for (std::size_t loops = 1; loops <= most_loops; ++loops) {
      Both<Sampled> pair;
      for (const std::size_t side : {loops % 2, 1 - loops % 2}) {
        pair.at(side) = subject_.sample(side);
        for (const auto& function : pair.at(side).tree.functions) {
          if (!function.file.empty()) twins_.add_file(side, function.file);
        }
      }
      growth_ = 1 + (ratio - 1) * subject_.timed_share();
      for (const std::size_t side : {0U, 1U}) {
        profiles_.at(side).add(std::move(pair.at(side)), [&](const auto& function) {
          return twins_.shared_name(side, function);
        });
      }
      rises_ = rises_in(profiles_, growth_);
      if (options.on_progress) options.on_progress({.explaining = run_.name});
      const bool is_late = std::chrono::steady_clock::now() > deadline;
      if (is_late || (loops >= least_loops && are_clear(rises_, growth_))) break;
    }
    rises_.resize(std::min(rises_.size(), most_causes));
  }

  void count() {
    Both<std::vector<std::optional<FunctionPlace>>> places;
    for (const Rise& rise : rises_) {
      const FunctionPlace place = main_place_of(profiles_[1].functions.at(rise.function));
      const auto earlier = profiles_[0].functions.find(rise.function);
      places[1].emplace_back(place);
      places[0].push_back(twins_.twin_of(1, place));
      if (!places[0].back() && earlier != profiles_[0].functions.end()) {
        places[0].back() = main_place_of(earlier->second);
      }
    }
    counts_ = {subject_.count(0, places[0]), subject_.count(1, places[1])};
  }

  void record() {
    if (profiles_[0].processes() == 0 || profiles_[1].processes() == 0) {
      throw CannotSample{"it is too short to be sampled"};
    }
    record_functions();
    record_counts();
    record_stacks();
    if (rises_.empty()) {
      run_.notes.emplace_back("No one function stands out as the cause; try a longer --max-time.");
    }
  }

 private:
  /// What a share of the old side's samples comes to in an iteration.
  [[nodiscard]] double nanoseconds_of(double share) const {
    return share / subject_.timed_share() *
           run_.metrics.number(side_key(0, keys_.basis.of(run_))).value_or(0);
  }

  /// Those that changed or are called more come first: the others may only have moved.
  void record_functions() const {
    const ComparisonKind::CauseKeys& cause = keys_.cause;
    double whole = 0;
    for (const Rise& rise : rises_) whole += rise.size();
    Both<List> lists;
    for (std::size_t at = 0; at < rises_.size(); ++at) {
      const Rise& rise = rises_[at];
      const FunctionTime& function = profiles_[1].functions.at(rise.function);
      Fields fields;
      cause.function.set(fields, rise.function);
      cause.share.set(fields, 100 * rise.size() / std::max(whole, growth_ - 1));
      const std::optional<bool> has_changed = twins_.has_changed(1, main_place_of(function));
      if (has_changed) cause.code_changed.set(fields, *has_changed);
      const Both<std::optional<double>> calls{counts_[0].calls.at(at), counts_[1].calls.at(at)};
      for (const std::size_t side : {0U, 1U}) {
        cause.times.at(side).set(fields, nanoseconds_of(rise.times.at(side)));
        if (const auto count = calls.at(side)) cause.calls.at(side).set(fields, *count);
      }
      const double asleep = function.waiting / static_cast<double>(profiles_[1].processes());
      if (asleep * growth_ > rise.times[1] / 2) cause.waits.set(fields, true);
      cause.lines.set(fields, profiles_[1].busiest_lines(rise.function));
      const bool is_explained = has_changed == true || (calls[0] && calls[1] > calls[0]);
      lists.at(is_explained ? 0 : 1).emplace_back(std::move(fields));
    }
    lists[0].insert(lists[0].end(), lists[1].begin(), lists[1].end());
    keys_.causes.set(run_, std::move(lists[0]));
  }

  void record_counts() const {
    Fields changes;
    const auto add = [&](const Field<double>& key, std::optional<double> before,
                         std::optional<double> after, double noise) {
      if (!before || !after) return;
      const double change = *after - *before;
      if (std::abs(change) > std::max(noise, least_count_change * *before))
        key.set(changes, change);
    };
    const ComparisonKind::CountKeys& more = keys_.more;
    const double noise = count_noise / std::max(counts_[0].iterations, 1.0);
    const Both<std::optional<double>> measured{keys_.allocations.sides[0].of(run_),
                                               keys_.allocations.sides[1].of(run_)};
    measured[0] ? add(more.allocations, measured[0], measured[1], 0)
                : add(more.allocations, counts_[0].allocations, counts_[1].allocations, noise);
    add(more.system_calls, counts_[0].system_calls, counts_[1].system_calls, noise);
    add(more.page_faults, counts_[0].page_faults, counts_[1].page_faults,
        noise * fault_noise / count_noise);
    if (!changes.empty() && counts_[0].with_set_up) more.with_set_up.set(changes, true);
    // Waits come by chance too, so theirs is the noise of a count of random events.
    Both<double> waits{};
    double variance = 0;
    for (const std::size_t side : {0U, 1U}) {
      const double each = 1 / profiles_.at(side).iterations;
      waits.at(side) = each * static_cast<double>(profiles_.at(side).waits);
      variance += each * waits.at(side);
    }
    add(more.waits, waits[0], waits[1], std::max(4 * std::sqrt(variance), waits[0] / 4));
    if (!changes.empty()) keys_.count_changes.set(run_, std::move(changes));
  }

  void record_stacks() const {
    std::map<std::vector<std::string>, Both<double>> times;
    for (const std::size_t side : {0U, 1U}) {
      const double scale =
          (side == 0 ? 1 : growth_) / static_cast<double>(profiles_.at(side).processes());
      for (const auto& [calls, share] : profiles_.at(side).stacks) {
        times[calls].at(side) = nanoseconds_of(share * scale);
      }
    }
    // The least of them go to their callers.
    while (times.size() > most_stacks) {
      auto least = times.extract(std::ranges::min_element(times, {}, [](const auto& entry) {
        return std::pair{entry.first.empty(), entry.second[0] + entry.second[1]};
      }));
      least.key().pop_back();
      for (const std::size_t side : {0U, 1U})
        times[least.key()].at(side) += least.mapped().at(side);
    }
    List stacks;
    for (const auto& [calls, time] : times) {
      Fields stack;
      keys_.stack.calls.set(stack, calls);
      for (const std::size_t side : {0U, 1U}) keys_.stack.times.at(side).set(stack, time.at(side));
      stacks.emplace_back(std::move(stack));
    }
    keys_.stacks.set(run_, std::move(stacks));
  }

  const ComparisonKind& keys_ = comparison_kind();
  Run& run_;
  Subject& subject_;
  TwinFinder& twins_;
  Both<SideProfile> profiles_;
  /// The new side's time ÷ the old side's, with what neither times.
  double growth_ = 1;
  std::vector<Rise> rises_;
  Both<IterationCounts> counts_;
};

bool is_slower_in_time(const Run& run) {
  const ComparisonKind& keys = comparison_kind();
  return (outcome_of(run) == CaseOutcome::slower || keys.far_past.of(run)) && keys.ratio.of(run) &&
         (keys.basis.of(run) == keys.cpu_time.name || counts_waits(run));
}

}  // namespace

void add_causes(std::span<Run> runs, const SubjectMaker& subject_of,
                const CompareOptions& options) {
  TwinFinder twins;
  for (Run& run : runs) {
    if (!options.causes || (options.interrupt != nullptr && *options.interrupt)) return;
    if (!is_slower_in_time(run)) continue;
    try {
      const std::unique_ptr<Subject> subject = subject_of(run);
      CauseSearch search{run, *subject, twins};
      search.sample(options);
      search.count();
      search.record();
    } catch (const CannotSample& why) {
      run.notes.push_back(fmt::format("Its causes are not known, since {}.", why.reason));
    }
  }
}

}  // namespace weir::compare::causes
