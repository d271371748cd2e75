#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/printable.hpp"
#include "core/text.hpp"
#include "report/csv_field.hpp"
#include "timing/hyperfine.hpp"
#include "timing/kind/keys.hpp"

namespace weir::timing {
namespace {

using ExportedRuns = std::vector<const Run*>;
using ExportedRow = std::vector<std::string>;

double in_seconds(const Run& run, const MetricKey& metric) {
  return metric.of(run).value_or(0) / 1e9;
}

/// In the order of hyperfine's JSON and CSV.
Fields exported_figures(const Run& run) {
  const CommandKind& keys = command_kind();
  return {{"command", keys.label.of(run)},
          {"mean", in_seconds(run, keys.real_time)},
          {"stddev", keys.deviation.of(run) ? Value{in_seconds(run, keys.deviation)} : Value{}},
          {"median", in_seconds(run, keys.median)},
          {"user", in_seconds(run, keys.user_time)},
          {"system", in_seconds(run, keys.system_time)},
          {"min", in_seconds(run, keys.least)},
          {"max", in_seconds(run, keys.most)}};
}

std::map<std::string, std::string> sorted_variables(const Run& run) {
  std::map<std::string, std::string> sorted;
  for (const auto& [name, value] : command_kind().variables.of(run).entries()) {
    sorted.emplace(name, value.string());
  }
  return sorted;
}

Fields exported_object(const Run& run) {
  const CommandKind& keys = command_kind();
  Fields object = exported_figures(run);
  List times;
  for (const double time : run.samples.at(keys.real_time)) times.emplace_back(time / 1e9);
  object["times"] = times;
  if (const std::vector<double>* peaks = run.samples.find(keys.peak_memory)) {
    List bytes;
    for (const double peak : *peaks) bytes.emplace_back(std::llround(peak));
    object["memory_usage_byte"] = std::move(bytes);
  }
  const List& codes = keys.exit_codes.node(run).list();
  object["exit_codes"] = codes.empty() ? List(times.size(), 0) : codes;
  Fields variables;
  for (const auto& [name, value] : sorted_variables(run)) variables[name] = value;
  if (!variables.empty()) object["parameters"] = std::move(variables);
  return object;
}

std::string exported_csv(const ExportedRuns& runs) {
  std::string text = "command,mean,stddev,median,user,system,min,max";
  // The reference, which comes first, has no variables.
  const auto columns =
      runs.empty() ? decltype(sorted_variables({})){} : sorted_variables(*runs.back());
  for (const auto& [name, value] : columns) text += ',' + report::csv_field("parameter_" + name);
  for (const Run* run : runs) {
    text += '\n' + report::csv_field(command_kind().label.of(*run));
    for (const auto& [key, figure] : exported_figures(*run)) {
      if (key == "command") continue;
      text += figure.is_null() ? "," : fmt::format(",{:.9f}", figure.number());
    }
    auto own = sorted_variables(*run);
    for (const auto& [name, value] : columns) {
      const std::string& mine = own[name];
      text += ',' + (parse_number<double>(mine) ? mine : report::csv_field(mine));
    }
  }
  return text + '\n';
}

/// As code, which nothing in it can end.
std::string command_cell(std::string_view name, ExportFormat format) {
  std::string text;
  std::string fence = "`";
  for (const char byte : printable(json::valid_utf8(name))) {
    if (byte == '|') text += '\\';
    text += byte;
    if (text.ends_with(fence)) fence += '`';
  }
  if (format == ExportFormat::orgmode) return '=' + text + '=';
  if (format == ExportFormat::asciidoc || fence.size() == 1) return '`' + text + '`';
  return fmt::format("{0} {1} {0}", fence, text);
}

/// With the spread of one run's ratio, and not of the mean's, as hyperfine has it.
std::string relative_cell(const Run& run, const Run& base) {
  const CommandKind& keys = command_kind();
  const auto share = [&](const Run& one) {
    return in_seconds(one, keys.deviation) / in_seconds(one, keys.real_time);
  };
  const double ratio = in_seconds(run, keys.real_time) / in_seconds(base, keys.real_time);
  if (&run == &base || !keys.deviation.of(run)) return fmt::format("{:.2f}", ratio);
  return fmt::format("{:.2f} ± {:.2f}", ratio, ratio * std::hypot(share(run), share(base)));
}

std::vector<ExportedRow> exported_rows(ExportedRuns runs, ExportFormat format,
                                       const ExportStyle& style) {
  const CommandKind& keys = command_kind();
  const auto mean_of = [&](const Run* run) { return in_seconds(*run, keys.real_time); };
  const double first = runs.empty() ? 1 : mean_of(runs.front());
  using enum ExportUnit;
  const auto unit = static_cast<std::size_t>(style.unit.value_or(first < 1e-3 ? microsecond
                                                                 : first < 1  ? millisecond
                                                                              : second));
  const std::string_view suffix = std::array{"µs", "ms", "s"}.at(unit);
  const auto show = [&](const Run* run, const MetricKey& metric) {
    return fmt::format("{:.{}f}", in_seconds(*run, metric) * std::array{1e6, 1e3, 1.0}.at(unit),
                       suffix == "s" ? 3 : 1);
  };
  std::vector<ExportedRow> rows{{"Command", fmt::format("Mean [{}]", suffix),
                                 fmt::format("Min [{}]", suffix), fmt::format("Max [{}]", suffix),
                                 "Relative"}};
  if (style.fastest_first) std::ranges::stable_sort(runs, {}, mean_of);
  for (const Run* run : runs) {
    const std::string spread = keys.deviation.of(*run) ? " ± " + show(run, keys.deviation) : "";
    rows.push_back({command_cell(run->name, format), show(run, keys.real_time) + spread,
                    show(run, keys.least), show(run, keys.most),
                    relative_cell(*run, *std::ranges::min(runs, {}, mean_of))});
  }
  return rows;
}

std::string exported_table(const std::vector<ExportedRow>& rows, ExportFormat format) {
  std::string text;
  for (const ExportedRow& row : rows) {
    const bool is_heading = text.empty();
    if (format == ExportFormat::asciidoc) {
      text += fmt::format("\n| {} \n", fmt::join(row, " \n| "));
    } else if (format == ExportFormat::orgmode) {
      text += fmt::format("| {}  |  {} |\n{}", row.front(),
                          fmt::join(row.begin() + 1, row.end(), " |  "),
                          is_heading ? "|--+--+--+--+--|\n" : "");
    } else {
      text += fmt::format("| {} |\n{}", fmt::join(row, " | "),
                          is_heading ? "|:---|---:|---:|---:|---:|\n" : "");
    }
  }
  return format == ExportFormat::asciidoc ? "[cols=\"<,>,>,>,>\"]\n|===" + text + "|===\n" : text;
}

}  // namespace

std::string to_hyperfine(std::span<const Run> runs, ExportFormat format, const ExportStyle& style) {
  ExportedRuns valid;
  for (const Run& run : runs) {
    if (run.status == Status::valid) valid.push_back(&run);
  }
  if (format == ExportFormat::csv) return exported_csv(valid);
  if (format != ExportFormat::json)
    return exported_table(exported_rows(valid, format, style), format);
  List results;
  for (const Run* run : valid) results.emplace_back(exported_object(*run));
  return json::write(Fields{{"results", std::move(results)}}, 2) + '\n';
}

}  // namespace weir::timing
