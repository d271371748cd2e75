#include "micro/kind/console.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include <weir/statistics.hpp>

#include "core/repeat_figures.hpp"
#include "micro/kind/counters.hpp"
#include "micro/kind/google_benchmark.hpp"
#include "report/console/views.hpp"
#include "report/lookup.hpp"
#include "report/model/measurement.hpp"
#include "report/one_line.hpp"

namespace weir::report {
namespace {

/// One long name must not push all figures off the screen.
constexpr std::size_t widest_name = 48;
constexpr std::size_t widest_row = 84;

std::string time_text(double ns, const MicroStyle& style) {
  if (style.time_unit.empty()) return format(ns, Unit::nanoseconds);
  return fmt::format("{} {}", format(ns / nanoseconds_in(style.time_unit), Unit::plain),
                     style.time_unit);
}

std::string title(const Run& run, const MicroStyle& style) {
  return fmt::format("{:<{}}  ", one_line(run.name), std::min(style.name_width, widest_name));
}

std::string headline(double ns, std::optional<double> margin, const MicroStyle& style) {
  const std::string time = fmt::format("{:>8}", time_text(ns, style));
  Estimate estimate;
  estimate.mean = ns;
  if (margin) estimate.interval = Interval{ns - *margin, ns + *margin};
  const std::string spread = format_spread(estimate, Unit::nanoseconds);
  return (style.color ? painted(Ink::bold, time) : time) + (spread.empty() ? "" : " " + spread);
}

std::optional<double> margin_of(const Run& run) {
  const auto time = run.metrics.number("real_time_ns");
  const auto low = run.metrics.number("real_time_low_ns");
  const auto high = run.metrics.number("real_time_high_ns");
  if (!time || !low || !high) return std::nullopt;
  return std::max(*high - *time, *time - *low);
}

std::string_view ending_of(const Run& run) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> endings{
      {{"precision", ", until the precision was reached"},
       {"time_limit", ", until the time limit"},
       {"min_time", ", until min_time had passed"},
       {"iterations", ", as asked"},
       {"costly_setup", ", as the code around the loop is slow"},
       {"one_batch", ", in one batch"}}};
  for (const auto& [key, words] : endings) {
    if (key == text_at(run.details, "stopped_by")) return words;
  }
  return "";
}

std::string sampling_row(const Run& run, const MicroStyle& style) {
  std::vector<std::string> parts;
  if (const auto count = run.metrics.number("iterations")) {
    parts.push_back(fmt::format("{} iteration{}{}", format(*count, Unit::count),
                                *count == 1 ? "" : "s", ending_of(run)));
  }
  if (const auto cpu = run.metrics.number("cpu_time_ns")) {
    parts.push_back("CPU time " + time_text(*cpu, style));
  }
  const double all = run.metrics.number("real_time_with_outliers_ns").value_or(0);
  if (all > 1.01 * run.metrics.number("real_time_ns").value_or(all)) {
    parts.push_back(time_text(all, style) + " with outliers");
  }
  return parts.empty() ? "" : row("sampled", fmt::to_string(fmt::join(parts, "; ")));
}

std::string wrapped_rows(std::string_view label, const std::vector<std::string>& parts) {
  std::string text;
  std::string line;
  for (const std::string& part : parts) {
    if (!line.empty() && line.size() + part.size() > widest_row) {
      text += row(std::exchange(label, ""), std::exchange(line, "") + ',');
    }
    line += (line.empty() ? "" : ", ") + one_line(part);
  }
  return line.empty() ? text : text + row(label, line);
}

std::string figures(const Run& run, const MicroStyle& style) {
  std::string text;
  if (const auto time = run.metrics.number("real_time_ns")) {
    text += headline(*time, margin_of(run), style);
  }
  for (const auto& [key, unit] :
       {std::pair{"items_per_second", "items"}, {"bytes_per_second", "B"}}) {
    if (const auto rate = run.metrics.number(key)) text += "    " + format_rate(*rate, unit);
  }
  if (!label_of(run).empty()) text += "    " + one_line(label_of(run));
  if (run.status == Status::invalid) text += "    INVALID";
  return text + '\n' + sampling_row(run, style) + wrapped_rows("each", counts_of(run)) +
         wrapped_rows("counters", other_counters_of(run));
}

}  // namespace

std::string micro_view(const Run& run, const MicroStyle& style) {
  std::string text = title(run, style);
  if (run.status != Status::failed) {
    text += figures(run, style);
  } else if (is_skipped(run)) {
    text += "skipped\n";
  } else {
    text += (style.color ? painted(Ink::red, "FAILED") : "FAILED") + '\n';
  }
  for (const std::string& note : run.notes) text += "  " + one_line(note) + '\n';
  return text;
}

std::string repetitions_view(const Repeats& repeats, const MicroStyle& style) {
  const std::optional<Estimate> time = repeats.estimate("real_time_ns");
  if (!time || !time->interval) return "";
  std::vector<double> times = figures_of(repeats, "real_time_ns").values;
  std::ranges::sort(times);
  return fmt::format(
      "{}{}    mean of {} repetitions in {} process{}; median {}, standard deviation {}\n",
      title(*repeats.runs.front(), style),
      headline(time->mean, time->interval->high - time->mean, style), time->count, time->processes,
      time->processes == 1 ? "" : "es", time_text(median(times), style),
      time_text(standard_deviation(times), style));
}

bool is_suite(std::span<const Run> runs) {
  return !runs.empty() &&
         std::ranges::all_of(runs, [](const Run& run) { return run.kind == "micro"; });
}

std::string suite_view(std::span<const Run> runs) {
  MicroStyle style;
  for (const Run& run : runs) style.name_width = std::max(style.name_width, run.name.size());
  std::string text;
  for (const Measurement& one : measurements_of(runs)) {
    for (const Run* run : one.repeats.runs) text += micro_view(*run, style);
    text += repetitions_view(one.repeats, style);
  }
  return std::ranges::any_of(runs, has_interval) ? text + std::string{interval_caveat} : text;
}

bool has_interval(const Run& run) { return margin_of(run).has_value(); }

bool is_skipped(const Run& run) {
  return is_true(fields_at(run.details, "google_benchmark"), "skipped");
}

std::string painted(Ink ink, std::string_view text) {
  return fmt::format("\033[0;{}m{}\033[m", static_cast<int>(ink), text);
}

}  // namespace weir::report
