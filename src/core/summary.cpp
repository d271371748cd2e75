#include <weir/summary.hpp>

#include <map>

namespace weir {

std::optional<Estimate> Repeats::estimate(std::string_view metric) const {
  std::vector<double> values;
  for (const Run* run : runs) {
    const std::optional<double> value = run->metrics.number(metric);
    if (value && run->status == Status::valid) values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  return Estimate{mean(values), mean_interval(values), values.size()};
}

std::vector<Repeats> group_repeats(std::span<const Run> runs) {
  std::vector<Repeats> groups;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> positions;
  for (const Run& run : runs) {
    const auto [position, is_new] = positions.try_emplace({run.kind, run.name}, groups.size());
    if (is_new) groups.emplace_back();
    groups[position->second].runs.push_back(&run);
  }
  return groups;
}

}  // namespace weir
