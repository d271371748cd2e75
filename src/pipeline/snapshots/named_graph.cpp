#include "pipeline/snapshots/named_graph.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "core/printable.hpp"
#include "core/text.hpp"
#include "pipeline/recording.hpp"

namespace weir::pipeline {
namespace {

constexpr int max_workers = 65'536;

std::pair<std::string_view, std::string_view> ends_of(std::string_view edge) {
  const std::string_view arrow = edge.find("→") != std::string_view::npos ? "→" : "->";
  if (const std::size_t at = edge.find(arrow);
      at != std::string_view::npos && at == edge.rfind(arrow)) {
    const std::pair ends{trimmed(edge.substr(0, at)), trimmed(edge.substr(at + arrow.size()))};
    if (!ends.first.empty() && !ends.second.empty()) return ends;
  }
  throw InputError(fmt::format(R"(edge "{}" must name its two ends, as in "decode:0 → detect:0")",
                               printable(edge)));
}

int thread_count(int count, const char* what, const std::string& stage) {
  if (count >= 1 && count <= max_workers) return count;
  throw InputError(fmt::format("stage \"{}\" has {} {}; it must be from 1 to {}", printable(stage),
                               count, what, max_workers));
}

/// Adds a stage, an edge or a pool if its name is new.
template <class Info>
std::size_t position_in(std::vector<Info>& infos, auto& positions, std::string_view name,
                        std::size_t most, const char* what) {
  if (const auto found = positions.find(name); found != positions.end()) return found->second;
  if (infos.size() == most)
    throw InputError(fmt::format("a pipeline has at most {} {}", most, what));
  infos.push_back({.name = std::string{name}});
  return positions[infos.back().name] = infos.size() - 1;
}

}  // namespace

std::size_t NamedGraph::stage_named(std::string_view name) {
  if (name.empty()) throw InputError("a stage needs a name");
  return position_in(graph_.stages, stages_, name, max_stages, "stages");
}

/// What follows the last colon is a port, unless it is part of a stage's name.
std::size_t NamedGraph::stage_at(std::string_view end) {
  const std::size_t colon = end.rfind(':');
  if (colon == std::string_view::npos || stages_.contains(end)) return stage_named(end);
  const std::string_view stage = trimmed(end.substr(0, colon));
  return stage_named(stage.empty() || stage.ends_with(':') ? end : stage);
}

std::size_t NamedGraph::describe(const StageSnapshot& stage,
                                 std::optional<bool> times_include_blocked) {
  const std::size_t index = stage_named(trimmed(stage.name));
  StageInfo& info = graph_.stages[index];
  if (stage.workers) info.workers = thread_count(*stage.workers, "workers", info.name);
  info.live = stage.live.value_or(info.live);
  if (stage.working) info.working_includes_blocked = times_include_blocked.value_or(!stage.blocked);
  if (!stage.pool.empty()) {
    info.pool = position_in(graph_.pools, pools_, stage.pool, max_stages, "pools");
    int& threads = graph_.pools[*info.pool].threads;
    threads = std::max(threads, thread_count(stage.pool_threads, "threads in its pool", info.name));
  }
  return index;
}

std::size_t NamedGraph::describe(const EdgeSnapshot& edge) {
  const auto [from, to] = ends_of(edge.name);
  const std::size_t index =
      position_in(graph_.channels, edges_, fmt::format("{} → {}", from, to), max_channels, "edges");
  ChannelInfo& info = graph_.channels[index];
  if (info.from.empty()) info = {info.name, {stage_at(from)}, {stage_at(to)}};
  if (edge.capacity) info.capacity = static_cast<double>(*edge.capacity);
  if (info.capacity == 0.0) info.capacity.reset();
  return index;
}

}  // namespace weir::pipeline
