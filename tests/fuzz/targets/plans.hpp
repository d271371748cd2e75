/// A sweep's plan and its site file, as far as the arguments of each cell. Nothing is run.
#pragma once

#include <set>

#include "oracle.hpp"
#include "sweep/command_line.hpp"
#include "sweep/plan.hpp"
#include "sweep/schedule.hpp"
#include "sweep/spelling.hpp"

namespace weir::fuzz::plans {

inline constexpr unsigned structured_eighths = 5;

/// Checking such a plan would read a file of the input's choosing.
inline bool names_a_file(const sweep::PlanValue& node) {
  return sweep::canonical(node.key) == "token-file" ||
         std::ranges::any_of(node.children, names_a_file);
}

inline void check_cells(const sweep::SweepPlan& plan) {
  std::set<std::string_view> names;
  for (const sweep::PlanCell& cell : plan.cells) {
    expect(names.insert(cell.name).second, "each cell has its own name");
    expect(cell.expected > Seconds{} && cell.expected < Seconds{1e300}, "a cell takes some time");
  }
  const std::size_t runs = sweep::jobs_in_running_order(plan, 1).size();
  expect(runs > 0 && runs <= sweep::max_runs, "a plan has runs, and not too many");
}

/// Long plans are for the unit tests: each cell here would cost as much as a whole input.
inline bool is_large(const sweep::PlanFiles& sources) {
  std::size_t cells = 0;
  for (const sweep::PlanSection& section : sweep::read_sections(sources)) {
    std::size_t product = 1;
    for (const sweep::Dimension& axis : section.axes) product *= axis.size();
    cells += product;
  }
  return cells > 24;
}

inline void run(std::string_view input) {
  const bool anonymous = input.size() % 2 == 1;
  sweep::PlanFiles sources{{"plan", std::string{take_until(input, next_file)}}};
  if (!input.empty()) sources.site = {"site", std::string{input}};
  sweep::SweepPlan plan;
  try {
    if (names_a_file(parse_toml(sources.plan))) return;
    if (sources.site && names_a_file(parse_toml(*sources.site))) return;
    if (is_large(sources)) return;
    plan = read_plan(sources, anonymous);
  } catch (const InputError& refusal) {
    const std::string_view cause = refusal.what();
    return expect(cause.starts_with("plan:") || cause.starts_with("site:"),
                  "a refusal names its file: " + std::string{cause});
  } catch (const MeasureError& refusal) {
    return expect(std::string_view{refusal.what()}.find("built without") != std::string_view::npos,
                  refusal.what());
  }
  check_cells(plan);
  if (anonymous) names_anyone(sources.plan);
  holds_credentials(sources.plan, plan);
  const std::string meaning = fingerprint(plan);
  if (sources.plan.text.starts_with("\xEF\xBB\xBF")) return;
  sources.plan.text.insert(0, "\xEF\xBB\xBF# A comment.\r\n\n");
  expect(fingerprint(read_plan(sources, anonymous)) == meaning, "a mark and a comment do no harm");
}

}  // namespace weir::fuzz::plans
