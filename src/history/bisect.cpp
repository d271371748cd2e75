// Puts a search's questions to builds of the commits, and its findings into runs.

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/ranges.h>

#include "compare/kind/comparison.hpp"
#include "compare/paired.hpp"
#include "core/require.hpp"
#include "history/answer_log.hpp"
#include "history/builds.hpp"
#include "history/kind/keys.hpp"
#include "history/step_search.hpp"
#include "micro/filter/filter.hpp"

namespace weir::history {
namespace {

using compare::CaseOutcome;
using compare::comparison_kind;

/// Of `max_time`, for the first look at a commit.
constexpr double brief_share = 0.2;
/// A threshold must be under 100%.
constexpr double highest_threshold = 0.5;

struct BisectionInterrupted {};

CostShift shift_of(const Run& run) {
  const compare::ComparisonKind& keys = comparison_kind();
  const bool is_slower = compare::outcome_of(run) == CaseOutcome::slower || keys.far_past.of(run);
  if (keys.untouched.of(run)) return {};
  // A count that rises from zero has no ratio.
  if (!keys.ratio.of(run)) return {is_slower ? 1.0 : 0.0, 0, is_slower};
  const double size = std::log(*keys.ratio.of(run));
  const std::optional<double> high = keys.ratio_high.of(run);
  return {size, high ? std::log(*high) - size : INFINITY, is_slower};
}

/// Commits that hold a part of a case's rise.
struct Blame {
  /// The oldest first.
  std::vector<Commit> commits;
  RisingStretch::Form form;
  /// Of the last with the parent of the first.
  Run comparison;
  /// The merges that brought them in, the innermost first.
  std::vector<Commit> merges;
};

class Bisection {
 public:
  Bisection(const Repository& repository, const BuildRecipe& recipe, const CompareOptions& options,
            AnswerLog& log)
      : repository_(&repository), options_(&options), log_(&log), builds_(repository, recipe) {}

  std::vector<Run> compare_ends(const std::vector<Commit>& line) {
    return log_->answer("ends", [&] { return measure(line.front(), line.back(), *options_); });
  }

  Run search(const std::vector<Commit>& line, const Run& ends) {
    ends_ = &ends;
    comparisons_ = 1;
    skipped_.clear();
    return conclude(blame(line, ends));
  }

 private:
  std::vector<Run> measure(const Commit& from, const Commit& to, CompareOptions options,
                           bool with_causes = false) {
    options.causes = options.causes && with_causes;
    const auto stop_if_interrupted = [&] {
      if (options.interrupt != nullptr && *options.interrupt) throw BisectionInterrupted{};
    };
    try {
      std::vector<Run> runs = builds_.compare(from, to, options);
      stop_if_interrupted();
      return runs;
    } catch (const MeasureError&) {
      stop_if_interrupted();
      throw;
    }
  }

  /// Nothing if the case could not be compared there.
  std::optional<Run> compare_case(const Commit& from, const Commit& to,
                                  const ShiftQuestion& question) {
    CompareOptions options = *options_;
    const std::string_view basis = comparison_kind().basis.of(*ends_);
    options.filter = micro::exact_filter(compare::case_of(*ends_));
    if (const Better* way = options_->metrics.find(basis)) {
      options.metrics = {};
      options.metrics[basis] = *way;
    }
    if (question.expected) {
      options.threshold = std::min(std::expm1(*question.expected / 2), highest_threshold);
    }
    if (question.is_brief) options.max_time *= brief_share;
    const bool with_causes = !question.expected && question.to == question.from + 1;
    const std::vector<Run> runs = log_->answer(
        fmt::format("{} {} {} {}", from, to, ends_->name, question.expected.has_value()), [&] {
          try {
            return measure(from, to, options, with_causes);
          } catch (const std::runtime_error& error) {
            return std::vector{
                Run{std::string{comparison_kind().name}, to, Status::failed, {error.what()}}};
          }
        });
    ++comparisons_;
    for (const Run& run : runs) {
      if (compare::case_of(run) == compare::case_of(*ends_) && comparison_kind().verdict.of(run) &&
          (runs.size() == 1 || run.name == ends_->name)) {
        return run;
      }
    }
    skipped_.insert(to);
    return std::nullopt;
  }

  std::vector<Blame> blame(const std::vector<Commit>& line, const Run& whole) {
    SearchTask task{line.size() - 1, shift_of(whole), std::log1p(options_->threshold)};
    for (std::size_t place = 0; place < line.size(); ++place) {
      if (blamed_.contains(line[place])) task.suspects.push_back(place);
    }
    std::map<std::pair<std::size_t, std::size_t>, Run> full{{{0, task.last}, whole}};
    const auto meter = [&](const ShiftQuestion& asked) -> std::optional<CostShift> {
      const std::optional<Run> run = compare_case(line[asked.from], line[asked.to], asked);
      if (run && !asked.expected && shift_of(*run).is_slower) full[{asked.from, asked.to}] = *run;
      return run ? std::optional{shift_of(*run)} : std::nullopt;
    };
    std::vector<Blame> all;
    for (const RisingStretch& rise : find_rises(task, meter)) {
      const std::span commits = std::span{line}.subspan(rise.from + 1, rise.to - rise.from);
      Blame one{{commits.begin(), commits.end()}, rise.form, full.at({rise.from, rise.to})};
      const bool is_one_commit = rise.form == RisingStretch::Form::step && commits.size() == 1;
      if (is_one_commit) blamed_.insert(commits[0]);
      std::vector<Blame> inner;
      if (is_one_commit) inner = blame_in_merge(line[rise.from], commits[0]);
      if (inner.empty()) inner.push_back(std::move(one));
      std::ranges::move(inner, std::back_inserter(all));
    }
    return all;
  }

  /// Nothing unless it is a merge, and the branch that it merged had become slower by itself.
  std::vector<Blame> blame_in_merge(const Commit& parent, const Commit& merge) {
    for (const Commit& tip : repository_->parents_of(merge)) {
      const std::optional<Commit> fork = repository_->answer({"merge-base", parent, tip});
      if (!fork || fork == tip) continue;
      const std::optional<Run> branch = compare_case(*fork, tip, {});
      if (!branch || !shift_of(*branch).is_slower) continue;
      std::vector<Blame> found = blame(repository_->line(*fork, tip), *branch);
      for (Blame& one : found) one.merges.push_back(merge);
      return found;
    }
    return {};
  }

  [[nodiscard]] Fields part_of(const Blame& blame) const {
    const BisectionKind::PartKeys& keys = bisection_kind().part;
    Fields part;
    keys.first.set(part, blame.commits.front());
    keys.last.set(part, blame.commits.back());
    keys.commits.set(part, blame.commits.size());
    if (blame.commits.size() == 1)
      keys.subject.set(part, repository_->subject_of(blame.commits[0]));
    if (const auto ratio = comparison_kind().ratio.of(blame.comparison))
      keys.ratio.set(part, *ratio);
    return part;
  }

  [[nodiscard]] BisectionVerdict verdict_on(const std::vector<Blame>& blames) const {
    using enum RisingStretch::Form;
    const Blame& first = blames.front();
    const CostShift own = shift_of(first.comparison);
    const CostShift whole = shift_of(*ends_);
    const bool is_most = own.size + own.margin > (whole.size - whole.margin) / 2;
    if (blames.size() > 1 || first.form == gradual || !is_most) return BisectionVerdict::spread;
    if (first.form == unclear) return BisectionVerdict::unclear;
    return first.commits.size() == 1 ? BisectionVerdict::commit : BisectionVerdict::hidden;
  }

  [[nodiscard]] Run conclude(const std::vector<Blame>& blames) const {
    const BisectionKind& keys = bisection_kind();
    const compare::ComparisonKind& compared = comparison_kind();
    Run run{.kind = std::string{keys.name}, .name = ends_->name};
    const BisectionVerdict verdict = verdict_on(blames);
    keys.verdict.set(run, verdict);
    keys.threshold.set(run, options_->threshold);
    keys.basis.set(run, std::string{compared.basis.of(*ends_)});
    keys.comparisons.set(run, comparisons_);
    const auto copy = [&](const Run& from, const Metric<double>& key, const Metric<double>& to) {
      if (const auto value = key.of(from)) to.set(run, *value);
    };
    copy(*ends_, compared.ratio, keys.whole_ratio);
    List parts;
    for (const Blame& one : blames) parts.emplace_back(part_of(one));
    keys.parts.set(run, std::move(parts));
    if (!skipped_.empty()) keys.skipped.set(run, {skipped_.begin(), skipped_.end()});
    if (verdict != BisectionVerdict::commit) return run;

    const Blame& found = blames.front();
    keys.commit.set(run, found.commits.front());
    copy(found.comparison, compared.ratio, keys.ratio);
    copy(found.comparison, compared.ratio_low, keys.ratio_low);
    copy(found.comparison, compared.ratio_high, keys.ratio_high);
    if (const Node causes = compared.causes.node(found.comparison); !causes.list().empty()) {
      keys.causes.set(run, {causes.list().begin(), causes.list().end()});
    }
    run.notes = found.comparison.notes;
    if (!found.merges.empty()) {
      run.notes.push_back(
          fmt::format("It came in with the merge {}.", short_hash(found.merges[0])));
    }
    return run;
  }

  const Repository* repository_;
  const CompareOptions* options_;
  AnswerLog* log_;
  Builds builds_;
  /// For any case.
  std::set<Commit> blamed_;

  // Of the case that is being searched for.
  const Run* ends_ = nullptr;
  std::size_t comparisons_ = 0;
  std::set<Commit> skipped_;
};

/// All that the answers depend on.
std::string describe_search(const std::vector<Commit>& line, const BuildRecipe& recipe,
                            const CompareOptions& options) {
  std::vector<std::string> words{line.front(), line.back(), recipe.build, recipe.program,
                                 options.filter};
  if (const std::optional<TimedCommand>& command = recipe.command) {
    words.insert(words.end(), {command->line, command->setup, command->prepare, command->conclude,
                               command->input, command->output, recipe.running.shell});
  }
  for (const auto& [key, way] : options.metrics) words.push_back(key + std::string{to_string(way)});
  return fmt::format("{} {} {} {} {}", words, options.arguments, options.threshold,
                     options.max_time.count(), options.all);
}

std::vector<Run> search_all(Bisection& bisection, const std::vector<Commit>& line) {
  std::vector<Run> ends = bisection.compare_ends(line);
  std::vector<Run> runs;
  for (const Run& one : ends) {
    if (shift_of(one).is_slower) runs.push_back(bisection.search(line, one));
  }
  return runs.empty() ? ends : runs;
}

}  // namespace
}  // namespace weir::history

namespace weir {

Result bisect(const std::string& good, const std::string& bad, const BuildRecipe& recipe,
              const CompareOptions& options) {
  using namespace history;
  check(recipe, options);
  const Repository repository = Repository::around(recipe.repository);
  const Commit first = repository.commit_of(good);
  const Commit last = repository.commit_of(bad);
  require(first != last, "the good commit and the bad one are the same");
  const std::vector<Commit> line = repository.line(first, last);
  require(!line.empty(), fmt::format("\"{0}\" is no ancestor of \"{1}\". The good one comes first; "
                                     "for a branch, start from git merge-base {0} {1}",
                                     good, bad));
  AnswerLog log{describe_search(line, recipe, options)};
  try {
    Bisection bisection{repository, recipe, options, log};
    Result result =
        compare::labelled(search_all(bisection, line), short_hash(first), short_hash(last));
    log.remove();
    return result;
  } catch (const BisectionInterrupted&) {
    throw MeasureError(log.is_saved() ? "interrupted; the same command goes on from here"
                                      : "interrupted");
  }
}

}  // namespace weir
