#include "report/model/tables.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/core.h>

#include "core/node.hpp"

namespace weir::report {
namespace {

constexpr std::size_t max_notes = 4;

std::string mark_of(const Measurement& measurement) {
  const std::size_t total = measurement.repeats.runs.size();
  std::vector<std::string> parts;
  for (const Status status : {Status::invalid, Status::failed}) {
    const std::size_t count = measurement.count(status);
    if (count == total) return std::string{to_string(status)};
    if (count > 0) parts.push_back(fmt::format("{} of {} {}", count, total, to_string(status)));
  }
  return join_known(parts);
}

/// Repeats say the same thing with other numbers, and once is enough.
std::string wording_of(std::string note) {
  std::erase_if(
      note, [](char byte) { return (byte >= '0' && byte <= '9') || byte == '.' || byte == ','; });
  return note;
}

/// Those of the runs whose figures are shown, then the reason why each other run was left out.
std::vector<std::string> notes_of(const Measurement& measurement) {
  std::vector<std::string> notes = measurement.run->notes;
  std::unordered_set<std::string> seen;
  for (const std::string& note : notes) seen.insert(wording_of(note));
  const std::size_t room = notes.size() + max_notes;
  std::size_t more = 0;
  for (const Run* run : measurement.repeats.runs) {
    const bool is_left_out = run->status != measurement.status;
    for (const std::string& note : run->notes) {
      std::string said = is_left_out ? "Left out: " + note : note;
      const bool is_new = seen.insert(wording_of(said)).second;
      if (is_new && notes.size() == room) {
        ++more;
      } else if (is_new) {
        notes.push_back(std::move(said));
      }
      if (is_left_out) break;
    }
  }
  if (more > 0) notes.push_back(fmt::format("The CSV form has {}.", counted(more, "more note")));
  return notes;
}

}  // namespace

FigureColumn::FigureColumn(std::string heading, std::string metric)
    : FigureColumn(std::move(heading), [metric = std::move(metric)](const Measurement& one) {
        return one.cell(metric);
      }) {}

FigureColumn::FigureColumn(std::string heading, std::function<Cell(const Measurement&)> cell_of,
                           Table::Content content)
    : column{std::move(heading), content}, cell(std::move(cell_of)) {}

Table tabulate(const Measurements& measurements, const std::vector<FigureColumn>& columns,
               Notes notes) {
  Table table{.columns = {{"Measurement"}}};
  for (const Measurement* one : measurements) {
    Table::Row& row = table.rows.emplace_back();
    row = {.status = one->status, .mark = mark_of(*one)};
    row.cells.reserve(columns.size() + 2);
    row.cells.push_back({one->name});
    if (notes == Notes::shown) row.notes = notes_of(*one);
  }
  const auto add = [&](const FigureColumn& figure) {
    bool has_any = false;
    for (std::size_t index = 0; index < measurements.size(); ++index) {
      const Cell& cell = table.rows[index].cells.emplace_back(figure.cell(*measurements[index]));
      has_any = has_any || !cell.text.empty() || !cell.why_absent.empty();
    }
    if (has_any) return table.columns.push_back(figure.column);
    for (Table::Row& row : table.rows) row.cells.pop_back();
  };
  add({"Input", [](const Measurement& one) { return Cell{std::string{one.input_label}}; },
       Table::Content::text});
  std::ranges::for_each(columns, add);
  return table;
}

FigureColumn runs_column() {
  return {"Runs", [](const Measurement& one) {
            return Cell{one.status == Status::failed ? "" : std::to_string(one.count(one.status))};
          }};
}

}  // namespace weir::report
