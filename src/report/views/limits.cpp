// The limits of a sweep's plan, and how each came out.

#include <algorithm>

#include <fmt/core.h>

#include "report/lookup.hpp"
#include "report/views/views.hpp"

namespace weir::report {

void view_limits(Report& report, const Measurements& all) {
  Table table{.columns = {{"Measurement"}, {"Outcome"}, {"Limit"}}};
  for (const Measurement* one : all) {
    for (const Value& stored : list_at(one->run->details, "limits")) {
      const auto* limit = std::get_if<Fields>(&stored.data());
      if (limit == nullptr) continue;
      table.rows.push_back({{{one->label()},
                             {std::string{text_at(*limit, "outcome")}},
                             {std::string{text_at(*limit, "text")}}}});
    }
  }
  if (table.rows.empty()) return;
  const auto outcome = [](const Table::Row& row) -> std::string_view { return row.cells[1].text; };
  std::stable_partition(table.rows.begin(), table.rows.end(),
                        [&](const Table::Row& row) { return outcome(row) != "met"; });
  const auto count = [&](std::string_view of) {
    return std::ranges::count(table.rows, of, outcome);
  };
  const std::string tally = fmt::format("{} met, {} missed, {} unchecked.", count("met"),
                                        count("missed"), count("unchecked"));
  report.summary += " Limits: " + tally;
  report.sections.emplace_back(Section{Place::limits, "Limits", tally}).tables = {std::move(table)};
}

}  // namespace weir::report
