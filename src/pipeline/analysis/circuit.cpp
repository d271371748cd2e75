#include "pipeline/analysis/circuit.hpp"

#include <algorithm>
#include <cmath>

#include "core/median_of.hpp"
#include "pipeline/analysis/load.hpp"

namespace weir::pipeline {
namespace {

/// Fewer readings than these show no ceiling.
constexpr std::size_t least_readings = 12;
/// The source waits at the ceiling for this share of its waits; for the rest, it is waking up.
constexpr double least_at_ceiling = 0.7;
/// A stage that works this share of the time, with input nearly always there, is what items queue
/// for.
constexpr double saturated = 0.8;
/// So many stand for a pool that never ran out, and whose size is unknown.
constexpr double plenty = 1e6;

double quantile_of(std::vector<double> values, double percent) {
  std::ranges::sort(values);
  return percentile(values, percent);
}

/// The median distance from the median, which a few late wake-ups do not move.
double scatter_of(std::vector<double> values) {
  const double middle = median_of(values);
  for (double& value : values) value = std::abs(value - middle);
  return median_of(std::move(values));
}

double items_of(const Reading& reading, const std::vector<std::size_t>& stages) {
  double items = 0;
  for (const std::size_t stage : stages) {
    items += static_cast<double>(reading.stages[stage].items.value_or(0));
  }
  return items;
}

template <class Figure>
std::vector<double> at_readings(const Study& study, Range range, Figure figure) {
  std::vector<double> figures;
  for (std::size_t window = range.first; window < range.last; ++window) {
    figures.push_back(figure(study.recording.windows[window].end));
  }
  return figures;
}

/// But for the `spare` that may be on their way.
bool are_as_many(double one, double other, double spare) {
  return one > 0 && std::abs(one - other) <= spare + one / 100;
}

/// A channel that closes a cycle is a list of free buffers if one stage takes one for each item.
std::optional<Circuit> marked_circuit(const Study& study, std::size_t index) {
  const ChannelInfo& info = study.graph.channels[index];
  if (info.to.size() != 1 || study.steady_range.size() == 0) return std::nullopt;
  const std::size_t taker = info.to.front();
  const StageInfo& stage = study.graph.stages[taker];
  const Reading& end = study.recording.windows.back().end;
  const double taken = study.whole.channels[index].pops.value_or(0);
  if (!study.whole.channels[index].pushes ||
      !are_as_many(taken, items_of(end, info.to), stage.workers + 1)) {
    return std::nullopt;
  }
  Circuit circuit{stage.pool ? Resource::tokens : Resource::pool, taker, info.from, index};
  std::erase(circuit.givers, taker);
  circuit.waits_between_items = stage.pool.has_value();

  const auto given = [&](const Reading& at) {
    return static_cast<double>(at.channels[index].pushes.value_or(0));
  };
  const auto free = [&](const Reading& at) {
    return given(at) - static_cast<double>(at.channels[index].pops.value_or(0));
  };
  // Those that the list starts with may or may not have been counted as pushes.
  const double most = std::ranges::max(at_readings(study, {0, study.windows.size()}, free));
  const double least = quantile_of(at_readings(study, study.steady_range, free), 10);
  const std::vector<double> extra = at_readings(study, study.steady_range, [&](const Reading& at) {
    return given(at) - items_of(at, circuit.givers);
  });
  circuit.is_one_to_one = quantile_of(extra, 90) - quantile_of(extra, 10) <= 2 + taken / 100;
  const double counted = std::max({most, circuit.is_one_to_one ? median_of(extra) : 0, 0.0});
  const bool ran_out =
      stage.pool || study.steady.channels[index].starved > least_input_wait * study.steady.seconds;
  circuit.count = counted > 0 ? counted : ran_out ? -least : plenty;
  circuit.count = std::round(std::min(circuit.count, info.capacity.value_or(plenty)));
  return circuit.count > 0 && !circuit.givers.empty() ? std::optional{circuit} : std::nullopt;
}

/// A source that waits, with nothing to show for what, may wait for the outside world or for a
/// later stage. In the second case the items between the two keep to a ceiling. That can also
/// happen by chance, so it takes one more sign.
class CeilingTest {
 public:
  CeilingTest(const Study& study, Circuit circuit)
      : study_(study),
        circuit_(std::move(circuit)),
        levels_(at_readings(study, study.steady_range, [&](const Reading& at) {
          return items_of(at, {circuit_.taker}) - items_of(at, circuit_.givers);
        })) {
    circuit_.count = quantile_of(levels_, 95);
  }

  [[nodiscard]] const Circuit& circuit() const { return circuit_; }

  /// Whenever the source waits, the ceiling is reached; and the end of the later stage's item tells
  /// when it goes on better than a clock would.
  [[nodiscard]] bool source_follows(double waiting) const {
    std::vector<double> delays;
    std::vector<double> intervals;
    for (std::size_t at = 0; at < levels_.size(); ++at) {
      const Reading& reading = study_.recording.windows[study_.steady_range.first + at].end;
      const std::optional<LastItem>& taken = reading.stages[circuit_.taker].last_item;
      const std::optional<LastItem>& given = reading.stages[circuit_.givers.front()].last_item;
      if (levels_[at] != circuit_.count || !taken || !given) continue;
      delays.push_back(
          ((circuit_.waits_in_items ? taken->ended : taken->began) - given->ended).count());
      intervals.push_back(taken->interval.count());
    }
    const double share = static_cast<double>(delays.size()) / static_cast<double>(levels_.size());
    return circuit_.count > 0 && std::ranges::max(levels_) <= circuit_.count + 1 &&
           delays.size() >= least_readings && share >= least_at_ceiling * waiting &&
           scatter_of(delays) < scatter_of(intervals) / 2;
  }

  /// Items queue for a stage that never rests, and yet their number neither grows nor falls.
  [[nodiscard]] bool has_standing_queue() const {
    const std::size_t giver = circuit_.givers.front();
    return circuit_.count > 1 && quantile_of(levels_, 10) >= 0.75 * circuit_.count &&
           std::ranges::any_of(study_.shape.order, [&](std::size_t stage) {
             return stage != circuit_.taker && is_saturated(stage) && leads_to(stage, giver);
           });
  }

 private:
  [[nodiscard]] bool is_saturated(std::size_t stage) const {
    const double time = study_.steady.seconds * study_.graph.stages[stage].workers;
    return study_.steady.stages[stage].working > saturated * time &&
           std::ranges::any_of(study_.shape.nodes[stage].inputs, [&](std::size_t input) {
             const FillTally& fill = study_.steady.channels[input].fill;
             return fill.empty < (1 - saturated) * fill.seen;
           });
  }
  [[nodiscard]] bool leads_to(std::size_t stage, std::size_t giver) const {
    return in_hand(study_, {.taker = stage, .givers = {giver}}, [](auto) { return 1.0; }) > 0;
  }

  const Study& study_;
  Circuit circuit_;
  std::vector<double> levels_;
};

std::optional<Circuit> unmarked_circuit(const Study& study, std::size_t source) {
  const StageInfo& info = study.graph.stages[source];
  const StageUsage& used = study.steady.stages[source];
  if (info.live || info.workers != 1 || !used.items || !used.working ||
      study.steady_range.size() < least_readings) {
    return std::nullopt;
  }
  const double seconds = study.steady.seconds;
  const double idle =
      1 - (*used.working + used.starved.value_or(0) + used.blocked.value_or(0)) / seconds;
  double inside = used.thread_wait.value_or(0) / seconds;
  for (const LockUsage& lock : used.locks) inside -= lock.waited / seconds;
  if (std::max(idle, inside) < least_input_wait) return std::nullopt;

  std::optional<Circuit> by_queue;
  for (const std::size_t giver : study.shape.order) {
    const Circuit guess{.taker = source,
                        .givers = {giver},
                        .waits_between_items = idle >= inside,
                        .waits_in_items = idle < inside};
    if (giver == source || in_hand(study, guess, [](auto) { return 1.0; }) == 0) continue;
    const CeilingTest test{study, guess};
    const double ceiling = test.circuit().count;
    if (!are_as_many(*used.items, study.steady.stages[giver].items.value_or(0), ceiling) ||
        ceiling > *used.items / 4) {
      continue;
    }
    if (test.source_follows(std::max(idle, inside))) return test.circuit();
    if (test.has_standing_queue()) by_queue = test.circuit();
  }
  return by_queue;
}

}  // namespace

std::vector<Circuit> find_circuits(const Study& study) {
  // Each search takes time in the square of the stages.
  constexpr std::size_t most_stages = 64;
  std::vector<Circuit> found;
  const auto keep = [&](const std::optional<Circuit>& circuit) {
    if (!circuit) return;
    // If more are in use than there are, then items do not each hold one.
    const double in_use = in_hand(study, *circuit, [&](std::size_t stage) {
      const bool waits_inside = stage == circuit->taker && circuit->waits_in_items;
      return waits_inside ? 0 : study.steady.stages[stage].working.value_or(0);
    });
    if (in_use < 1.15 * circuit->count * study.steady.seconds) found.push_back(*circuit);
  };
  if (study.steady.seconds <= 0) return found;
  for (const std::size_t channel : study.shape.ways_back) keep(marked_circuit(study, channel));
  if (study.shape.order.size() > most_stages) return found;
  for (const std::size_t stage : study.shape.order) {
    const StageNode& node = study.shape.nodes[stage];
    if (node.source && !node.fed_back) keep(unmarked_circuit(study, stage));
  }
  return found;
}

double in_hand(const Study& study, const Circuit& circuit,
               const std::function<double(std::size_t stage)>& busy) {
  std::vector<Amount> longest(study.shape.nodes.size());
  longest[circuit.taker] = busy(circuit.taker);
  for (const std::size_t stage : study.shape.order) {
    for (const std::size_t input : study.shape.nodes[stage].inputs) {
      for (const std::size_t feeder : study.graph.channels[input].from) {
        if (const Amount before = longest[feeder]; before && stage != circuit.taker) {
          longest[stage] = std::max(longest[stage].value_or(0), *before + busy(stage));
        }
      }
    }
  }
  double most = 0;
  for (const std::size_t giver : circuit.givers) most = std::max(most, longest[giver].value_or(0));
  return most;
}

}  // namespace weir::pipeline
