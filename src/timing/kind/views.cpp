#include "timing/kind/views.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "report/console/table.hpp"
#include "report/model/charts.hpp"
#include "report/model/headlines.hpp"

namespace weir::timing {
namespace {

using report::Cell;
using report::Measurement;
using report::Measurements;

Measurements fastest_first(Measurements all) {
  std::ranges::stable_sort(all, {}, [](const Measurement* one) {
    const auto time = one->estimate(command_kind().real_time);
    return time ? time->mean : std::numeric_limits<double>::max();
  });
  return all;
}

/// Ranks and ratios mean something only among the commands of one call.
bool are_one_ranking(const Measurements& all) {
  const auto origin = [](const Measurement* one) {
    return std::tuple{one->input, one->run->process_id, shared_details().file.of(*one->run)};
  };
  return std::ranges::all_of(all, [&](const Measurement* one) {
    return one->repeats.runs.size() == 1 && origin(one) == origin(all.front());
  });
}

std::string times_text(double ratio) {
  return ratio >= 100 ? report::format(std::round(ratio), Unit::plain)
                      : fmt::format("{:.{}f}", ratio, ratio < 1.1 ? 3 : 2);
}

Cell ratio_cell(const Measurement& one) {
  const CommandKind& keys = command_kind();
  const auto ratio = keys.ratio.of(*one.run);
  const auto low = keys.ratio_low.of(*one.run);
  const auto high = keys.ratio_high.of(*one.run);
  if (!ratio) return {};
  return {times_text(*ratio) + "×",
          low && high ? fmt::format("({} to {})", times_text(*low), times_text(*high)) : ""};
}

Cell verdict_cell(const Measurement& one) {
  return {command_kind().reference.of(*one.run) ? "reference"
                                                : command_kind().verdict.node(*one.run).text()};
}

Cell memory_cell(const Measurement& one) {
  const auto peak = one.estimate(command_kind().peak_memory);
  return {peak ? fmt::format("{:.1f} MiB", peak->mean / 0x1p20) : ""};
}

report::Table command_table(const Measurements& all) {
  const CommandKind& keys = command_kind();
  using enum report::Table::Content;
  std::vector<report::FigureColumn> columns{{"Mean", keys.real_time.name}};
  if (are_one_ranking(all)) {
    columns.emplace_back(
        "Rank", [&](const Measurement& one) { return Cell{keys.rank.node(*one.run).text()}; });
    columns.emplace_back("Ratio", ratio_cell);
    columns.emplace_back("Verdict", verdict_cell, text);
  }
  columns.insert(columns.end(), {{"Min", keys.least.name},
                                 {"Max", keys.most.name},
                                 {"CPU", keys.cpu_time.name},
                                 {"Memory", memory_cell},
                                 {"Runs", keys.runs.name}});
  report::Table table = report::tabulate(all, columns);
  table.columns.front().name = "Command";
  return table;
}

/// Empty unless several commands were ranked. The fastest comes first in `all`.
std::string ranking_text(const Measurements& all) {
  const CommandKind& keys = command_kind();
  const auto is_ranked = [&](const Measurement& one) { return keys.rank.of(*one.run).has_value(); };
  const Measurements ranked = select(all, is_ranked);
  if (ranked.size() < 2 || !are_one_ranking(all)) return "";
  const auto first = std::ranges::count(
      ranked, 1U, [&](const Measurement* one) { return keys.rank.of(*one->run).value_or(0); });
  if (first == std::ssize(ranked))
    return "No command is shown to be faster than another; more runs may tell.";
  if (first > 1) return fmt::format("{} commands share the first rank.", first);
  const Cell ratio = ratio_cell(*ranked[1]);
  const std::string lead = fmt::format("The fastest is \"{}\"", ranked[0]->name);
  if (!keys.reference.of(*ranked[0]->run)) return lead + '.';
  return fmt::format("{}; \"{}\" takes {} as long.", lead, ranked[1]->name, ratio.text);
}

std::string ranking_key(const Measurements& all) {
  if (ranking_text(all).empty()) return "";
  const auto threshold = command_kind().threshold.of(*all.front()->run);
  return fmt::format(
      "Commands share a rank unless one is surely slower, and by over {:.4g}%. The ratios' "
      "intervals hold together with 99% confidence.",
      threshold.value_or(0) * 100);
}

}  // namespace

void view_commands(report::Report& report, const Measurements& all) {
  const CommandKind& keys = command_kind();
  const Measurements sorted = report.inputs.size() > 1 ? all : fastest_first(all);
  // The least mean among several could be so by chance, and a card would crown it.
  if (report::group_by(all, &Measurement::name).size() == 1) {
    report::add_headline(report, "Command", all, keys.real_time,
                         [](const Measurement& one, report::Headline::Figure& figure) {
                           figure.conditions = one.name;
                         });
  }
  report::Section section{report::Place::rate, "Timed commands",
                          join_known({ranking_text(sorted), ranking_key(sorted)}, " ")};
  report::add_bars(section, sorted, "Mean time", keys.real_time);
  section.tables.push_back(command_table(sorted));
  report.sections.push_back(std::move(section));
}

std::string commands_console(const report::ConsoleBlock& block) {
  const std::vector<Measurement> measurements = report::measurements_of(block.runs);
  Measurements all;
  for (const Measurement& one : measurements) all.push_back(&one);
  all = fastest_first(all);
  return join_known(
      {report::paragraph(ranking_text(all)), report::console_table(command_table(all)),
       report::paragraph(ranking_key(all))},
      "\n");
}

}  // namespace weir::timing
