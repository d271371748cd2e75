#include "pipeline/probes/spin_pass.hpp"

#include <thread>

namespace weir::probes {
namespace {

/// The CPU time of an item outside marked waits; nothing if a spin-wait could not show or matter.
std::optional<Seconds> suspect_cpu(const pipeline::StageReading& stage) {
  if (!stage.cpu || !stage.working || !stage.items || *stage.items == 0) return std::nullopt;
  const Seconds cpu = *stage.cpu - stage.spinning.value_or(Seconds{});
  const Seconds each = cpu / static_cast<double>(*stage.items);
  const bool matters = cpu + stage.run_queue.value_or(Seconds{}) > *stage.working / 4;
  return matters && each >= SpinTrial::least_item ? std::optional{each} : std::nullopt;
}

}  // namespace

std::map<std::size_t, double> run_spin_pass(ProbeRegistry& registry, Seconds time) {
  prepare_pauses();
  std::vector<StageEntry*> on_trial;
  // A stage may not have ended its first item yet, so there are several chances to join.
  constexpr int rounds = 10;
  for (int round = 0; round < rounds; ++round) {
    const std::vector<StageEntry*> stages = registry.stages();
    const pipeline::Reading reading = registry.look().reading;
    for (StageEntry* stage : stages) {
      const std::optional<Seconds> item = suspect_cpu(reading.stages[stage->index]);
      if (!item || stage->settings.trial != nullptr) continue;
      stage->trial.start(*item);
      stage->settings.trial = &stage->trial;
      on_trial.push_back(stage);
    }
    std::this_thread::sleep_for(time / rounds);
  }

  for (StageEntry* stage : on_trial) stage->settings.trial = nullptr;
  std::map<std::size_t, double> found;
  for (StageEntry* stage : on_trial) {
    if (const auto share = spin_share(stage->trial.stop())) found[stage->index] = *share;
  }
  return found;
}

}  // namespace weir::probes
