// What it costs to record and to analyse a chain of stages, by its length and by the run's.

#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <random>

#include <fmt/format.h>

#include <weir/pipeline_snapshots.hpp>

namespace {

using weir::Seconds;
using Clock = std::chrono::steady_clock;

/// Each snapshot is a second after the last, and 100 items on. The middle stage is the slowest.
void measure(std::size_t stages, std::uint64_t snapshots) {
  std::mt19937 random{1};
  std::uniform_real_distribution<> variation{0.8, 1.2};
  weir::Snapshot now;
  for (std::size_t at = 0; at < stages; ++at) {
    now.stages.push_back({.name = fmt::format("s{}", at)});
    if (at == 0) continue;
    now.edges.push_back({fmt::format("s{} → s{}", at - 1, at), 8, at <= stages / 2 ? 8 : 0});
  }
  weir::PipelineSnapshots taken{"chain"};
  Seconds adding{};
  for (std::uint64_t count = 0; count < snapshots; ++count) {
    const Seconds time{static_cast<double>(count)};
    now.time = time;
    for (std::size_t at = 0; at < stages; ++at) {
      weir::StageSnapshot& stage = now.stages[at];
      const double load = at == stages / 2 ? 1 : 0.5;
      stage.items = 100 * count;
      stage.working = time * load;
      stage.starved = stage.blocked = stage.cpu = Seconds{};
      (at < stages / 2 ? stage.blocked : stage.starved) = time * (1 - load);
      stage.item_times.resize(16);
      for (Seconds& item : stage.item_times) item = Seconds{0.01 * load * variation(random)};
    }
    for (weir::EdgeSnapshot& edge : now.edges) edge.pushes = edge.pops = 100 * count;
    const auto start = Clock::now();
    taken.add(now);
    adding += Clock::now() - start;
  }
  const auto start = Clock::now();
  const weir::Fields verdict = taken.result().runs.at(0).details.at("verdict").fields();
  const Seconds analysing = Clock::now() - start;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("| {} stages, {} snapshots | {:.1f} µs | {:.0f} ms | {} MiB | {}, by {} |\n", stages,
             snapshots, adding.count() * 1e6 / static_cast<double>(snapshots),
             analysing.count() * 1e3, usage.ru_maxrss / 1024, verdict.at("stage").text(),
             verdict.at("evidence").text());
}

}  // namespace

int main() try {
  fmt::print(
      "| Chain | A snapshot | The analysis | Peak memory | Verdict |\n|---|--:|--:|--:|---|\n");
  measure(5, 1'000);
  measure(5, 100'000);
  measure(100, 1'000);
  measure(1'000, 1'000);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
