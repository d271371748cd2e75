// Samples whole runs of two commands.

#include "compare/causes/causes.hpp"

namespace weir::compare::causes {
namespace {

class CommandSubject final : public Subject {
 public:
  CommandSubject(std::span<const CommandRunner> sides, bool with_waits)
      : sides_(sides), with_waits_(with_waits) {}

  Sampled sample(std::size_t side) override try {
    WatchedRun run;
    sides_[side].run_untimed([&](const host::ProcessOptions& process) {
      return (run = run_watched(process, with_waits_)).ended;
    });
    if (with_waits_) return time_on_critical_path(std::move(run.recording));
    return time_between(std::move(run.recording), 0, std::numeric_limits<watch::Nanos>::max(),
                        false);
  } catch (const BadRun& bad) {
    throw CannotSample{bad.note.empty() ? "Weir was interrupted" : "a sampled run failed"};
  }

  /// Breakpoints would make a whole run take far too long.
  IterationCounts count(std::size_t side,
                        std::span<const std::optional<FunctionPlace>> functions) override {
    const std::vector<CommandRecord::Sample>& runs = sides_[side].record().samples;
    double faults = 0;
    for (const auto& run : runs) faults += static_cast<double>(run.usage.page_faults);
    return {.calls = std::vector<std::optional<double>>(functions.size()),
            .page_faults = faults / static_cast<double>(runs.size()),
            .iterations = 1};
  }

 private:
  std::span<const CommandRunner> sides_;
  bool with_waits_;
};

}  // namespace

SubjectMaker runs_of(std::span<const CommandRunner> sides, const CommandOptions& options) {
  return [sides, &options](const Run& run) {
    if (options.max_runs) throw CannotSample{"the limit on the runs leaves none to sample"};
    return std::make_unique<CommandSubject>(sides, counts_waits(run));
  };
}

}  // namespace weir::compare::causes
