// A pipeline on the console: the verdict, what a repair would gain, and then the evidence.

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "pipeline/kind/views.hpp"
#include "report/console/table.hpp"
#include "report/one_line.hpp"
#include "report/text_layout.hpp"

namespace weir::pipeline {
namespace {

using namespace report;

constexpr std::size_t most_changes_printed = 6;
constexpr int bar_width = 10;

/// How many of `steps` a percentage comes to.
int steps_of(double percent, int steps) {
  return static_cast<int>(std::lround(std::clamp(percent, 0.0, 100.0) * steps / 100));
}

Table stages_with_bars(const Run& run) {
  const PipelineKind& keys = pipeline_kind();
  Table table = stage_table(run);
  const std::vector<Node> stages = keys.stages.of(run);
  const std::string_view blamed = keys.blamed_in(run);
  for (std::size_t index = 0; index < table.rows.size(); ++index) {
    Table::Row& row = table.rows[index];
    if (!blamed.empty() && blamed == keys.stage.name.in(stages[index])) row.mark = "▶";
    if (const auto load = keys.stage.load.in(keys.stage.metrics.in(stages[index]))) {
      std::string bar;
      for (int at = 0; at < bar_width; ++at) bar += at < steps_of(*load, bar_width) ? "█" : "·";
      row.cells[1].text = fmt::format("{} {:>4}", bar, row.cells[1].text);
    }
  }
  return table;
}

Table loads_over_time(const Run& run) {
  static constexpr std::array levels{"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const PipelineKind& keys = pipeline_kind();
  if (!keys.verdict_keys.moved.in(keys.verdict.of(run))) return {};
  Table table{.title = "Over time", .columns = {{"Stage"}, {"Load, from start to end"}}};
  const std::vector<Node> slices = keys.timeline.of(run);
  for (const Node stage : keys.stages.of(run)) {
    std::string line;
    for (const Node slice : slices) {
      const auto load = percent_in(slice, keys.slice.loads, table.rows.size());
      line += load ? levels[static_cast<std::size_t>(steps_of(*load, levels.size() - 1))] : " ";
    }
    table.rows.push_back({{{std::string{keys.stage.name.in(stage)}}, {line}}});
  }
  return table;
}

std::string printed(const Table& table) {
  return table.rows.empty() ? "" : '\n' + console_table(table, {.indent = 2, .shortens = true});
}

/// The word that marks a row on the page would not fit here.
std::string printed_items(const Run& run) {
  Table table = item_table(run);
  bool any_sampled = false;
  for (Table::Row& row : table.rows) {
    if (row.mark.empty()) continue;
    row.mark = "~";
    any_sampled = true;
  }
  return printed(table) + (any_sampled ? "~ Only some of its items were timed.\n" : "");
}

}  // namespace

std::string print_pipeline(const ConsoleBlock& block) {
  const Run& run = block.runs.front();
  if (run.status == Status::failed) return "";
  constexpr std::string_view invalid = "    INVALID\n";
  std::string text = shortened(one_line(run.name), line_width - invalid.size());
  text += run.status == Status::invalid ? invalid : "\n";
  text += paragraph(headline_figures(run));

  const PipelineVerdictKeys& keys = pipeline_kind().verdict_keys;
  const Node verdict = pipeline_kind().verdict.of(run);
  std::span notes{run.notes};
  std::string words;
  if (run.status == Status::invalid && !notes.empty()) {
    words += paragraph(notes.front());
    notes = notes.subspan(1);
  }
  words += paragraph(keys.text.in(verdict)) + paragraph(keys.repair.in(verdict));
  if (!words.empty()) text += '\n' + words;

  Table changes = what_if_table(run);
  changes.rows.resize(std::min(changes.rows.size(), most_changes_printed));
  text += printed(stages_with_bars(run)) + printed(loads_over_time(run)) + printed(changes) +
          printed(function_table(run)) + printed(work_table(run)) + printed_items(run) +
          printed(channel_table(run));
  if (!notes.empty()) text += '\n';
  for (const std::string& note : notes) text += paragraph(note);
  return text;
}

}  // namespace weir::pipeline
