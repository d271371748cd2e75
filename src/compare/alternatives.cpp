// Alternatives inside one suite: Suite::compare() of <weir/bench.hpp>.

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "compare/paired.hpp"
#include "compare/source.hpp"
#include "core/require.hpp"
#include "micro/session/program.hpp"
#include "micro/suite_state.hpp"

namespace weir {
namespace {

using compare::Alternatives;

/// The two cases of those names, or else all that differ in those names and in nothing after them.
std::vector<Alternatives> match(std::span<const micro::Case> cases, const std::string& baseline,
                                const std::string& candidate) {
  const auto exists = [&](const std::string& name) {
    return std::ranges::find(cases, name, &micro::Case::name) != cases.end();
  };
  if (exists(baseline) && exists(candidate)) return {Alternatives{baseline, candidate}};
  std::vector<Alternatives> found;
  for (const micro::Case& one : cases) {
    if (!one.name.starts_with(baseline + '/')) continue;
    const std::string other = candidate + one.name.substr(baseline.size());
    if (exists(other)) found.push_back({one.name, other});
  }
  require(!found.empty(),
          fmt::format("cannot compare \"{}\" with \"{}\": the suite has no two such cases with the "
                      "same parameters; --benchmark_list_tests gives the names",
                      candidate, baseline));
  return found;
}

/// The program's arguments may be relative to the folder that it was started in.
class InOriginalFolder {
 public:
  InOriginalFolder() { std::filesystem::current_path(micro::original_folder(), ignored_); }
  InOriginalFolder(const InOriginalFolder&) = delete;
  InOriginalFolder& operator=(const InOriginalFolder&) = delete;
  ~InOriginalFolder() { std::filesystem::current_path(before_, ignored_); }

 private:
  std::error_code ignored_;
  std::filesystem::path before_ = std::filesystem::current_path(ignored_);
};

void name_suites_flag(std::string& note) {
  if (const std::size_t at = note.find("--max-time"); at != std::string::npos) {
    note.insert(at + 1, "-compare");
  }
}

std::vector<Run> judge(std::vector<Alternatives> all, std::span<const Run> runs,
                       const CompareOptions& options) {
  // The filter left it out, or its failure has been reported.
  const auto lacks = [&](const std::string& name) {
    const auto run = std::ranges::find(runs, name, &Run::name);
    return run == runs.end() || run->status == Status::failed;
  };
  std::erase_if(all, [&](const Alternatives& two) { return std::ranges::any_of(two, lacks); });
  if (all.empty()) return {};

  std::vector<std::string> command = micro::original_arguments();
  if (command.empty()) throw MeasureError("cannot compare alternatives without /proc");
  command.front() = std::filesystem::read_symlink("/proc/self/exe");
  const InOriginalFolder folder;
  std::vector<Run> judged =
      compare::compare_paired(*compare::weir_alternatives(command, all, options), options);
  for (Run& run : judged) std::ranges::for_each(run.notes, name_suites_flag);
  return judged;
}

}  // namespace

void Suite::compare(std::string_view baseline, std::string_view candidate) {
  state_->compared.emplace_back(baseline, candidate);
  state_->plan_comparisons = [state = state_](std::span<const micro::Case> cases) {
    std::vector<Alternatives> all;
    for (const auto& [one, other] : state->compared) {
      std::ranges::move(match(cases, one, other), std::back_inserter(all));
    }
    const micro::Options& given = state->session.options();
    CompareOptions options = given.comparison;
    options.timeout = given.timeout > Seconds{} ? given.timeout : Seconds::max();
    compare::check(options);
    return [all, options](std::span<const Run> runs, const std::atomic<bool>* interrupt) mutable {
      options.interrupt = interrupt;
      return judge(all, runs, options);
    };
  };
}

}  // namespace weir
