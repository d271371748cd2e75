#include "pipeline/shell/stage_functions.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include <fmt/format.h>

#include "pipeline/kind/keys.hpp"

namespace weir::pipeline::shell {
namespace {

constexpr std::uint64_t stages_with_functions = 3;
constexpr std::size_t most_functions = 5;
constexpr double least_function_share = 0.05;
/// With so many, a share has a standard error of seven points at worst.
constexpr double least_stack_samples = 50;
/// Of the samples. With more lost, the shares would be too low.
constexpr double most_lost_share = 0.05;

struct SampledStage {
  std::vector<int> processes;
  double samples = 0;
};

/// A process that lived between two readings of /proc belongs with the one that started it.
std::vector<SampledStage> samples_by_stage(const watch::Recording& stacks,
                                           const ProcReader& reader) {
  std::vector<SampledStage> stages(reader.graph().stages.size());
  std::unordered_map<int, std::size_t> stage_of;
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    for (const int process : reader.processes_of(stage)) stage_of[process] = stage;
  }
  for (const watch::Window& window : stacks.windows) {
    for (const watch::ThreadRecord& thread : window.threads) {
      auto found = stage_of.find(thread.process);
      if (found == stage_of.end() && thread.creator != watch::no_thread) {
        found = stage_of.find(window.threads[thread.creator].process);
      }
      if (found == stage_of.end()) continue;
      const std::size_t stage = found->second;
      stage_of.try_emplace(thread.process, stage);
      if (thread.samples.empty()) continue;
      stages[stage].processes.push_back(thread.process);
      stages[stage].samples += window.weight() * static_cast<double>(thread.samples.size());
    }
  }
  return stages;
}

/// An ordinary user gets no samples of the kernel, so they may cover only a part of `cpu`.
List functions_of(const SampledStage& stage, const watch::Recording& stacks, Seconds cpu) {
  const Seconds sampled = stage.samples * std::chrono::nanoseconds{stacks.sample_period};
  const double covered = sampled / std::max(cpu, sampled);
  const StageFunctionKeys& keys = pipeline_kind().stage.function;
  List functions;
  for (const auto& [name, share] : watch::busiest_functions(stacks, stage.processes)) {
    if (functions.size() == most_functions || share * covered < least_function_share) break;
    Fields function;
    keys.name.set(function, name);
    keys.share.set(function, std::round(100 * share * covered));
    functions.emplace_back(std::move(function));
  }
  return functions;
}

/// Empty if the samples are good.
std::string fault_of(const watch::Recording& stacks) {
  if (stacks.sight == watch::Sight::proc) return stacks.hindrance;
  return static_cast<double>(stacks.lost_events) >
                 most_lost_share * static_cast<double>(stacks.samples)
             ? fmt::format("{} of perf's records were lost", stacks.lost_events)
             : "";
}

}  // namespace

void add_functions(Run& run, const watch::Recording& stacks, const ProcReader& reader) {
  const PipelineKind& keys = pipeline_kind();
  if (run.status != Status::valid) return;
  if (const std::string fault = fault_of(stacks); !fault.empty()) {
    const std::optional<LimitedBy> limit = keys.limit_of(run);
    if (limit != LimitedBy::cpu && limit != LimitedBy::cores) return;
    return run.notes.push_back(fmt::format("The stages' functions are unknown: {}.", fault));
  }
  const std::vector<SampledStage> sampled = samples_by_stage(stacks, reader);
  List stages;
  for (const Node node : keys.stages.of(run)) {
    const SampledStage& own = sampled[stages.size()];
    Fields stage = node.fields();
    const auto rank = keys.stage.rank.in(node);
    if (rank && *rank <= stages_with_functions && own.samples >= least_stack_samples) {
      const Seconds cpu{keys.stage.cpu_time.in(keys.stage.metrics.in(node)).value_or(0)};
      keys.stage.functions.set(stage, functions_of(own, stacks, cpu));
    }
    stages.emplace_back(std::move(stage));
  }
  keys.stages.set(run, std::move(stages));
}

}  // namespace weir::pipeline::shell
