#include "report/model/tables.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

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

/// A note, and the runs that have it in those words, whatever its numbers.
struct SharedNote {
  std::string_view text;
  bool is_left_out = false;
  /// The place of the first among the measurement's runs.
  std::size_t first = 0;
  std::size_t runs = 0;
  bool numbers_differ = false;
};

/// A row's figures are means, so a note that is not true of all their runs says whose it is.
std::string attributed(const SharedNote& note, const Measurement& measurement) {
  const std::size_t shown = measurement.count(measurement.status);
  if (note.is_left_out) return fmt::format("Left out: {}", note.text);
  if (shown == 1 || (note.runs >= shown && !note.numbers_differ)) return std::string{note.text};
  if (note.runs > 1 && !note.numbers_differ) {
    return fmt::format("In {} of {} runs: {}", note.runs, shown, note.text);
  }
  return fmt::format(
      "In run {} of {}{}: {}", note.first + 1, measurement.repeats.runs.size(),
      note.runs > 1 ? fmt::format(" (and in {} more, with other figures)", note.runs - 1) : "",
      note.text);
}

/// Those of the runs whose figures are shown, then the reason why each other run was left out.
std::vector<std::string> notes_of(const Measurement& measurement) {
  std::vector<SharedNote> all;
  std::unordered_map<std::string, std::size_t> positions;
  for (std::size_t at = 0; at < measurement.repeats.runs.size(); ++at) {
    const Run& run = *measurement.repeats.runs[at];
    const bool is_left_out = run.status != measurement.status;
    std::unordered_map<std::string, std::size_t> seen;
    for (const std::string& text : run.notes) {
      // Two notes of one run stay two, even in the same words.
      std::string wording = wording_of(text);
      wording += is_left_out ? "0" : std::to_string(++seen[wording]);
      const auto [position, is_new] = positions.try_emplace(wording, all.size());
      SharedNote& note =
          is_new ? all.emplace_back(SharedNote{text, is_left_out, at}) : all[position->second];
      ++note.runs;
      note.numbers_differ = note.numbers_differ || note.text != text;
      if (is_left_out) break;
    }
  }
  std::ranges::stable_sort(all, {}, &SharedNote::is_left_out);
  const std::size_t room = std::min(all.size(), measurement.run->notes.size() + max_notes);
  std::vector<std::string> notes;
  for (const SharedNote& note : std::span{all}.first(room))
    notes.push_back(attributed(note, measurement));
  if (all.size() > room) {
    notes.push_back(fmt::format("The CSV form has {}.", counted(all.size() - room, "more note")));
  }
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

void add_column(Table& table, Table::Column column, const std::function<Cell(std::size_t)>& cell_of,
                std::string_view dull) {
  bool says_more = false;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    const Cell& cell = table.rows[row].cells.emplace_back(cell_of(row));
    says_more = says_more || (!cell.text.empty() && cell.text != dull) || !cell.why_absent.empty();
  }
  if (says_more) return table.columns.push_back(std::move(column));
  for (Table::Row& row : table.rows) row.cells.pop_back();
}

Table tabulate(const Measurements& measurements, const std::vector<FigureColumn>& columns,
               Notes notes) {
  Table table{.columns = {{"Measurement"}}};
  for (const Measurement* one : measurements) {
    Table::Row& row = table.rows.emplace_back();
    row = {.status = one->status, .mark = mark_of(*one), .subject = one->run};
    row.cells.reserve(columns.size() + 2);
    row.cells.push_back({one->name});
    if (notes == Notes::shown) row.notes = notes_of(*one);
  }
  add_column(table, {"Input"},
             [&](std::size_t row) { return Cell{std::string{measurements[row]->input_label}}; });
  for (const FigureColumn& figure : columns) {
    add_column(table, figure.column,
               [&](std::size_t row) { return figure.cell(*measurements[row]); });
  }
  return table;
}

FigureColumn runs_column() {
  return {"Runs", [](const Measurement& one) { return Cell{one.tally()}; }};
}

}  // namespace weir::report
