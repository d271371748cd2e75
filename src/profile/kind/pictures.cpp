// The pictures of one profile.

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "core/text.hpp"
#include "profile/kind/views.hpp"

namespace weir::profile {
namespace {

using namespace report;

constexpr std::size_t most_threads_drawn = 24;
constexpr std::size_t most_slices_drawn = 128;
/// An arrow is drawn for this share of a thread's time.
constexpr double least_wait_drawn = 0.02;

std::vector<Node> threads_drawn(const Run& run) {
  std::vector<Node> threads = profile_kind().threads.of(run);
  threads.resize(std::min(threads.size(), most_threads_drawn));
  return threads;
}

void add_flame(Section& section, const std::vector<Node>& stacks, std::string title,
               std::string caption) {
  const StackKeys& keys = profile_kind().stack;
  if (stacks.empty()) return;
  Flame& flame = section.flames.emplace_back();
  flame.title = std::move(title);
  flame.caption = std::move(caption);
  flame.unit = Unit::seconds;
  for (const Node stack : stacks) {
    const std::vector<std::string_view> frames = split(keys.frames.in(stack), ";");
    flame.add_stack(std::vector<std::string>(frames.begin(), frames.end()),
                    keys.length.in(stack).value_or(0));
  }
}

FlowChart wait_graph(const Run& run) {
  const ProfileKind& keys = profile_kind();
  FlowChart chart{"Who waits for whom",
                  "An arrow leads from a thread to what it waits for, and its gauge shows for how "
                  "much of its time. The deeper a thread's colour, the more of the critical path "
                  "it has."};
  std::map<std::string, std::size_t, std::less<>> places;
  const std::vector<Node> threads = threads_drawn(run);
  for (const Node thread : threads) {
    const std::string name{keys.job.name.in(thread)};
    const double percent = std::clamp(keys.job.path.in(thread).value_or(0), 0.0, 100.0);
    places.emplace(name, chart.nodes.size());
    chart.nodes.push_back({name, percent / 100, format_whole_percent(percent) + " of the path",
                           name == keys.place.thread.in(keys.verdict.of(run))});
  }
  std::map<std::pair<std::size_t, std::string>, double> shares;
  for (const Node wait : keys.waits.of(run)) {
    const auto from = places.find(keys.wait.thread.in(wait));
    const std::string_view on = keys.wait.on.in(wait);
    if (from == places.end() || (!on.empty() && !places.contains(on))) continue;
    const double alive = keys.job.alive.in(threads[from->second]).value_or(0);
    const Activity activity = keys.wait.activity.in(wait).value_or(Activity::unexplained);
    if (alive <= 0) continue;
    shares[{from->second, std::string{on.empty() ? awaited_in(activity) : on}}] +=
        keys.wait.length.in(wait).value_or(0) / alive;
  }
  for (const auto& [ends, share] : shares) {
    if (!(share >= least_wait_drawn)) continue;
    const auto [to, is_new] = places.emplace(ends.second, chart.nodes.size());
    if (is_new) chart.nodes.push_back({ends.second});
    chart.edges.push_back({ends.first, to->second, false, std::min(share, 1.0),
                           fmt::format("{} waits for {}: {}", chart.nodes[ends.first].label,
                                       ends.second, format_whole_percent(100 * share))});
  }
  return chart;
}

HeatMap time_line(const Run& run, const std::vector<Node>& slices) {
  const ProfileKind& keys = profile_kind();
  HeatMap map{"Threads over time",
              "The deeper the colour, the more of a core a row takes, up to a whole one. A dot "
              "marks the row that has most of the critical path."};
  const double length = keys.length.of(run).value_or(0);
  for (const Node slice : slices) {
    map.slices.push_back(
        {1 / static_cast<double>(slices.size()),
         "from " + format(keys.period.start.in(slice).value_or(0), Unit::seconds)});
  }
  for (const double part : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    map.ticks.push_back(part == 0 ? "0" : format(part * length, Unit::seconds));
  }
  for (const Node thread : threads_drawn(run)) {
    const std::size_t index = map.rows.size();
    HeatMap::Row& row = map.rows.emplace_back(HeatMap::Row{std::string{keys.job.name.in(thread)}});
    for (const Node slice : slices) {
      const List& cores = slice[keys.period.cores].list();
      const auto used = index < cores.size() ? Node{cores[index]}.number() : std::nullopt;
      row.shares.push_back(used ? std::optional{std::clamp(*used, 0.0, 1.0)} : std::nullopt);
      row.marks.push_back(keys.period.thread.in(slice) == row.label);
    }
  }
  return map;
}

}  // namespace

void add_pictures(Section& section, const Run& run) {
  const ProfileKind& keys = profile_kind();
  add_flame(section, keys.path_stacks.of(run), "Critical path",
            "What the program's end waited for. To make anything else faster gains nothing, "
            "unless that frees a core.");
  add_flame(section, keys.cpu_stacks.of(run), "CPU time",
            "Of all threads, as a CPU profiler sees.");
  if (FlowChart graph = wait_graph(run); !graph.edges.empty()) {
    section.flow_charts.push_back(std::move(graph));
  }
  const std::vector<Node> slices = keys.timeline.of(run);
  if (slices.size() < 2 || slices.size() > most_slices_drawn) return;
  if (HeatMap map = time_line(run, slices); !map.rows.empty()) {
    section.heat_maps.push_back(std::move(map));
  }
}

}  // namespace weir::profile
