#include "pipeline/stall.hpp"

#include <algorithm>
#include <deque>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/units.hpp>

#include "core/printable.hpp"
#include "host/credentials/masks.hpp"
#include "pipeline/recording.hpp"
#include "pipeline/waits.hpp"

namespace weir::pipeline {
namespace {

using StageList = std::vector<std::size_t>;

class StallDiagnosis {
 public:
  StallDiagnosis(const Graph& graph, const Reading& earlier, const Reading& now)
      : graph_(graph),
        now_(now),
        standings_(standings(graph, earlier, now)),
        stuck_(find_stuck()) {}

  [[nodiscard]] Stall conclusion() const {
    if (const std::optional<Stall> stall = lost_wake_up()) return *stall;
    if (const std::optional<Stall> stall = deadlock()) return *stall;
    // While others move, a stage that looks abandoned may only be waiting to be shut down.
    if (first(StageState::moving)) return {.text = "No stall: items are moving."};
    if (const std::optional<std::size_t> stage = first(StageState::working)) {
      return {StallKind::long_item, {*stage}, fmt::format("No deadlock: {}.", line(*stage))};
    }
    if (const std::optional<Stall> stall = abandoned()) return *stall;
    return no_input().value_or(Stall{.text = "No stall: no stage is running."});
  }

  [[nodiscard]] std::string line(std::size_t stage) const {
    const Standing& standing = standings_[stage];
    const std::string time = weir::to_string(standing.duration);
    switch (standing.is) {
      case StageState::moving:
        return name(stage) + " is moving";
      case StageState::working:
        return fmt::format("{} has been in one item for {}", name(stage), time);
      case StageState::idle:
        return fmt::format("{} has waited {} for input from outside", name(stage), time);
      case StageState::ended:
        return name(stage) + " has ended";
      case StageState::waiting:
        break;
    }
    std::vector<std::string> waits;
    for (const Wait& wait : standing.waits) waits.push_back(describe(wait));
    return fmt::format("{} has waited {} {}", name(stage), time, fmt::join(waits, "; and "));
  }

 private:
  /// A stage is stuck unless it, or some stage that it waits on however indirectly, may yet act.
  [[nodiscard]] std::vector<bool> find_stuck() const {
    std::vector<bool> stuck(standings_.size());
    for (std::size_t stage = 0; stage < stuck.size(); ++stage) {
      stuck[stage] =
          standings_[stage].is == StageState::waiting || standings_[stage].is == StageState::ended;
    }
    const auto may_end = [&](const Wait& wait) {
      return wait.satisfied || wait.stages.empty() ||
             std::ranges::any_of(wait.stages, [&](std::size_t other) { return !stuck.at(other); });
    };
    for (bool changed = true; changed;) {
      changed = false;
      for (std::size_t stage = 0; stage < stuck.size(); ++stage) {
        if (stuck[stage] && std::ranges::any_of(standings_[stage].waits, may_end)) {
          stuck[stage] = false;
          changed = true;
        }
      }
    }
    return stuck;
  }

  [[nodiscard]] std::optional<Stall> lost_wake_up() const {
    for (std::size_t stage = 0; stage < standings_.size(); ++stage) {
      for (const Wait& wait : standings_[stage].waits) {
        if (!wait.satisfied) continue;
        return Stall{StallKind::lost_wake_up,
                     {stage},
                     fmt::format("Lost wake-up: {} has been asleep for {} with {} in {}. {}",
                                 name(stage), weir::to_string(standings_[stage].duration),
                                 wait.what == Wait::For::item ? "input ready" : "room",
                                 describe_channel(wait.on), fate_of_wake(now_.stages[stage]))};
      }
    }
    return std::nullopt;
  }

  static std::string_view fate_of_wake(const StageReading& stage) {
    if (stage.queued == true) {
      return "The wake was sent but never consumed: the stage is queued, and no thread has run it.";
    }
    if (stage.wake_pending == true) {
      return "The wake was sent but never consumed: it is still pending, and the stage is not "
             "queued.";
    }
    if (stage.queued && stage.wake_pending) {
      return "The wake was never sent: the stage is not queued, and no wake is pending.";
    }
    return "Unless it waits for a fuller batch, look for a missed notification.";
  }

  /// The shortest way from a stage back to itself, along its waits; empty if there is none.
  [[nodiscard]] StageList cycle_through(std::size_t start) const {
    std::vector<std::optional<std::size_t>> reached_from(standings_.size());
    for (std::deque<std::size_t> next{start}; !next.empty(); next.pop_front()) {
      for (const Wait& wait : standings_[next.front()].waits) {
        for (const std::size_t other : wait.stages) {
          if (reached_from[other]) continue;
          reached_from[other] = next.front();
          next.push_back(other);
        }
      }
    }
    if (!reached_from[start]) return {};
    StageList cycle;
    do {
      cycle.push_back(reached_from[cycle.empty() ? start : cycle.back()].value_or(start));
    } while (cycle.back() != start);
    std::ranges::reverse(cycle);
    return cycle;
  }

  [[nodiscard]] std::optional<Stall> deadlock() const {
    for (std::size_t stage = 0; stage < standings_.size(); ++stage) {
      const StageList cycle = stuck_[stage] ? cycle_through(stage) : StageList{};
      if (cycle.empty()) continue;
      return Stall{StallKind::deadlock, cycle,
                   fmt::format("Deadlock: {} → {}. Each waits on the next.", names(cycle, " → "),
                               name(stage))};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Stall> abandoned() const {
    const auto ended = [&](std::size_t other) { return standings_[other].is == StageState::ended; };
    for (std::size_t stage = 0; stage < standings_.size(); ++stage) {
      for (const Wait& wait : standings_[stage].waits) {
        if (!stuck_[stage] || !std::ranges::all_of(wait.stages, ended)) continue;
        return Stall{StallKind::abandoned,
                     {stage},
                     fmt::format("No deadlock, but {} waits on {}, which has ended. Close {} when "
                                 "that stage ends.",
                                 name(stage), names(wait.stages, " and "), channel_name(wait.on))};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Stall> no_input() const {
    for (std::size_t stage = 0; stage < standings_.size(); ++stage) {
      const Standing& standing = standings_[stage];
      const auto outside = [](const Wait& wait) { return wait.stages.empty(); };
      if (standing.is == StageState::idle || std::ranges::any_of(standing.waits, outside)) {
        return Stall{StallKind::input, {stage}, fmt::format("No deadlock: {}.", line(stage))};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::size_t> first(StageState is) const {
    const auto found = std::ranges::find(standings_, is, &Standing::is);
    if (found == standings_.end()) return std::nullopt;
    return static_cast<std::size_t>(found - standings_.begin());
  }

  [[nodiscard]] std::string name(std::size_t stage) const {
    return printable(graph_.stages.at(stage).name);
  }

  [[nodiscard]] std::string names(const StageList& stages, std::string_view separator) const {
    std::vector<std::string> all;
    for (const std::size_t stage : stages) all.push_back(name(stage));
    return all.empty() ? "outside" : fmt::format("{}", fmt::join(all, separator));
  }

  [[nodiscard]] std::string channel_name(std::size_t channel) const {
    const ChannelInfo& info = graph_.channels[channel];
    if (!info.name.empty()) return '"' + printable(info.name) + '"';
    return fmt::format("\"{} → {}\"", names(info.from, ", "), names(info.to, ", "));
  }

  [[nodiscard]] std::string describe_channel(std::size_t channel) const {
    const ChannelInfo& info = graph_.channels[channel];
    const std::optional<double>& fill = now_.channels[channel].fill;
    if (!fill) return channel_name(channel);
    return fmt::format("{} (holds {:.0f}{}{})", channel_name(channel), *fill,
                       info.capacity ? fmt::format(" of {:.0f}", *info.capacity) : "",
                       info.unit == FillUnit::bytes ? " bytes" : "");
  }

  [[nodiscard]] std::string describe(const Wait& wait) const {
    const std::string others = names(wait.stages, " or ");
    if (wait.what == Wait::For::thread) {
      return fmt::format("on {}, for a thread of \"{}\"", others,
                         printable(graph_.pools[wait.on].name));
    }
    return fmt::format("on {}, for {} in {}", others,
                       wait.what == Wait::For::item ? "an item" : "room",
                       describe_channel(wait.on));
  }

  const Graph& graph_;
  const Reading& now_;
  std::vector<Standing> standings_;
  std::vector<bool> stuck_;
};

}  // namespace

Stall diagnose_stall(const Graph& graph, Reading earlier, Reading now) {
  fit(earlier, graph);
  fit(now, graph);
  const StallDiagnosis diagnosis(graph, earlier, now);
  Stall stall = diagnosis.conclusion();
  stall.text += '\n';
  for (std::size_t stage = 0; stage < graph.stages.size(); ++stage) {
    const bool is_cause = std::ranges::count(stall.stages, stage) > 0;
    stall.text += fmt::format("{} {}\n", is_cause ? '*' : ' ', diagnosis.line(stage));
  }
  // A shell's stage is named by its text.
  stall.text = host::CredentialMasks{}.masked(stall.text);
  return stall;
}

}  // namespace weir::pipeline
