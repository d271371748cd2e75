// A profile on the console: the verdict, what changes would gain, and then the evidence.

#include <fmt/format.h>

#include "profile/kind/views.hpp"
#include "report/console/table.hpp"
#include "report/one_line.hpp"
#include "report/text_layout.hpp"

namespace weir::profile {
namespace {

constexpr std::size_t most_rows_printed = 8;

std::string first_rows(report::Table table) {
  if (table.rows.empty()) return "";
  if (table.rows.size() > most_rows_printed) {
    table.title += fmt::format(" (the first {} of {})", most_rows_printed, table.rows.size());
    table.rows.resize(most_rows_printed);
  }
  return '\n' + console_table(table, {.indent = 2, .shortens = true});
}

}  // namespace

std::string print_profile(const report::ConsoleBlock& block) {
  using namespace report;
  const ProfileKind& keys = profile_kind();
  const Run& run = block.runs.front();
  if (run.status != Status::valid) return "";
  std::string text = shortened(one_line(run.name), line_width) + '\n' + paragraph(totals_of(run)) +
                     '\n' + paragraph(keys.verdict_keys.text.in(keys.verdict.of(run)));
  for (const auto table_of : {gain_table, stack_table, phase_table, thread_table, wait_table}) {
    text += first_rows(table_of(run));
  }
  if (!run.notes.empty()) text += '\n';
  for (const std::string& note : run.notes) text += paragraph(note);
  return text;
}

}  // namespace weir::profile
