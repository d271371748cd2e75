#include "history/kind/views.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "compare/kind/comparison.hpp"
#include "history/git.hpp"
#include "report/console/table.hpp"

namespace weir::history {
namespace {

using compare::Compared;
using report::Table;

std::string change_text(std::optional<double> ratio) {
  return ratio ? compare::format_change(*ratio) : "";
}

std::string commits_text(Node part) {
  const BisectionKind::PartKeys& keys = bisection_kind().part;
  const std::size_t count = keys.commits.in(part).value_or(1);
  if (count == 1)
    return join_known({short_hash(keys.last.in(part)), std::string{keys.subject.in(part)}}, " ");
  return fmt::format("{} to {}, {}", short_hash(keys.first.in(part)),
                     short_hash(keys.last.in(part)), report::counted(count, "commit"));
}

std::vector<std::string> notes_on(const Run& run) {
  const BisectionKind& keys = bisection_kind();
  const std::optional<BisectionVerdict> verdict = keys.verdict.of(run);
  std::vector<std::string> notes = run.notes;
  if (verdict == BisectionVerdict::spread) {
    notes.emplace_back("The change is spread over several commits.");
  } else if (verdict == BisectionVerdict::hidden) {
    notes.emplace_back(
        "It is one of these. All but the last do not build, or do not run the case.");
  } else if (verdict == BisectionVerdict::unclear) {
    notes.emplace_back("No commit held up against its parent; try a longer --max-time.");
  }
  if (const std::size_t skipped = keys.skipped.of(run).size(); skipped > 0) {
    notes.push_back(fmt::format("Skipped, as they did not build or did not run the case: {}.",
                                report::counted(skipped, "commit")));
  }
  return notes;
}

Table blame_table(std::span<const Compared> cases) {
  using enum Table::Content;
  const BisectionKind& keys = bisection_kind();
  Table table{
      .columns = {
          {"Case"}, {"In all", figure}, {"Change", figure}, {"Interval", figure}, {"Commit"}}};
  for (const Compared& one : cases) {
    const Run& run = *one.run;
    const std::size_t first = table.rows.size();
    const std::string interval = join_known(
        {change_text(keys.ratio_low.of(run)), change_text(keys.ratio_high.of(run))}, " to ");
    for (const Node& part : keys.parts.of(run)) {
      table.rows.push_back({{{one.name},
                             {change_text(keys.whole_ratio.of(run))},
                             {change_text(keys.part.ratio.in(part))},
                             {interval},
                             {commits_text(part)}}});
    }
    if (table.rows.size() == first)
      table.rows.push_back({{{one.name}, {}, {}, {}, {}}, run.status});
    table.rows[first].notes = notes_on(run);
  }
  return table;
}

std::string finding_of(std::span<const Compared> cases) {
  const auto has_verdict = [](const Compared& one) {
    return bisection_kind().verdict.of(*one.run).has_value();
  };
  if (std::ranges::none_of(cases, has_verdict)) return "The search did not finish.";
  std::set<std::string> commits;
  std::size_t found = 0;
  for (const Compared& one : cases) {
    const std::string_view commit = bisection_kind().commit.of(*one.run);
    if (commit.empty()) continue;
    commits.insert(short_hash(commit));
    ++found;
  }
  const std::string who =
      commits.size() == 1 ? *commits.begin() : report::counted(commits.size(), "commit");
  return join_known(
      {found > 0 ? fmt::format("{} slowed {}.", who, report::counted(found, "case")) : "",
       found < cases.size() ? fmt::format("No one commit is to blame for {}.",
                                          report::counted(cases.size() - found, "slower case"))
                            : ""},
      " ");
}

}  // namespace

void view_bisections(report::Report& report, const report::Measurements& all) {
  std::vector<Compared> cases;
  for (const report::Measurement* one : all) {
    for (const Run* run : one->repeats.runs) cases.push_back({run, one->label()});
  }
  report::Section section{report::Place::verdict, "Bisection", finding_of(cases)};
  section.tables = {blame_table(cases), compare::causes_table(cases)};
  report.sections.push_back(std::move(section));
}

std::string bisections_console(const report::ConsoleBlock& block) {
  std::vector<Compared> cases;
  for (const Run& run : block.runs) cases.push_back({&run, run.name});
  return join_known({report::paragraph(join_known(
                         {compare::sides_of(block.environment), finding_of(cases)}, ": ")),
                     report::console_table(blame_table(cases)),
                     report::console_table(compare::causes_table(cases))},
                    "\n");
}

report::CsvForm bisection_csv_form() {
  const auto details_of = [](const Run& run) {
    return bisection_kind().has(run) ? Node{run.details} : Node{};
  };
  return {{{"bisection.", details_of}}};
}

}  // namespace weir::history
