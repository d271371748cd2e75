#include "sweep/budget.hpp"

#include <fmt/core.h>

#include <weir/units.hpp>

namespace weir::sweep {
namespace {

/// Over all cells. It bounds the memory of a small plan that repeats long values.
constexpr double max_expanded_bytes = 64 << 20;

double bytes_of(const PlanValues& settings) {
  std::size_t bytes = 0;
  for (const PlanValue& node : settings) {
    bytes += sizeof node + node.key.size() + node.place.file.size() + node.text().size();
  }
  return static_cast<double>(bytes);
}

}  // namespace

void Budget::spend(const PlanSection& section) {
  double cells = 1;
  double cell_bytes = bytes_of(section.program) + static_cast<double>(section.name.size());
  for (const Dimension& axis : section.axes) {
    cells *= static_cast<double>(axis.size());
    for (const PlanValues& choice : axis) {
      cell_bytes += bytes_of(choice) / static_cast<double>(axis.size());
    }
  }
  runs_ += cells * static_cast<double>(section.repeats);
  bytes_ += cells * cell_bytes;
  if (runs_ > max_runs) {
    section.place.refuse(fmt::format("[{}] brings the plan to {:.9g} runs; the most is {}",
                                     section.name, runs_, format_count(max_runs)));
  }
  if (bytes_ > max_expanded_bytes) {
    section.place.refuse(fmt::format("[{}] expands to over 64 MiB of arguments", section.name));
  }
}

}  // namespace weir::sweep
