#include "micro/kind/console.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <weir/statistics.hpp>

#include "core/repeat_figures.hpp"
#include "micro/kind/google_benchmark.hpp"
#include "micro/kind/keys.hpp"
#include "micro/kind/view.hpp"
#include "report/console/table.hpp"
#include "report/one_line.hpp"

namespace weir::report {
namespace {

using micro::micro_kind;

/// One long name must not push all figures off the screen.
constexpr std::size_t widest_name = 48;
constexpr std::size_t widest_row = 84;
/// Within the usual precision of the figure, what was left out is no news.
constexpr double outliers_worth_showing = 1.01;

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
  const auto time = micro_kind().real_time.of(run);
  const auto low = micro_kind().real_time_low.of(run);
  const auto high = micro_kind().real_time_high.of(run);
  if (!time || !low || !high) return std::nullopt;
  return std::max(*high - *time, *time - *low);
}

std::vector<std::string> sampling_of(const Run& run, const MicroStyle& style) {
  /// In the order of StopReason.
  constexpr std::array reasons{"until the figure was steady",         "until the time was up",
                               "until min_time had passed",           "as asked",
                               "as the code around the loop is slow", "in one batch"};
  const micro::MicroKind& keys = micro_kind();
  std::vector<std::string> parts;
  if (const auto count = keys.iterations.of(run)) {
    parts.push_back(
        fmt::format("{} iteration{}", format(*count, Unit::count), *count == 1 ? "" : "s"));
    const auto watched = keys.watched.of(run);
    if (watched) parts.back() += " in " + format(*watched, Unit::seconds);
  }
  if (keys.quick.of(run)) parts.emplace_back("quick");
  if (const auto count = keys.processes.of(run)) {
    parts.push_back(*count == 1 ? "one process" : fmt::format("{} processes", *count));
  }
  if (const auto reason = keys.stopped_by.of(run)) {
    parts.emplace_back(reasons.at(static_cast<std::size_t>(*reason)));
  }
  if (const auto cpu = keys.cpu_time.of(run)) parts.push_back("CPU time " + time_text(*cpu, style));
  const double all = keys.with_outliers.of(run).value_or(0);
  if (all > outliers_worth_showing * keys.real_time.of(run).value_or(all)) {
    parts.push_back(time_text(all, style) + " with what was left out");
  }
  return parts;
}

/// A line breaks only between phrases.
void add_phrases(std::vector<Statement>& lines, std::string label,
                 const std::vector<std::string>& phrases) {
  for (const std::string& phrase : phrases) {
    if (phrase.empty()) continue;
    if (label.empty() && lines.back().text.size() + phrase.size() <= widest_row) {
      lines.back().text += ", " + phrase;
      continue;
    }
    if (label.empty()) lines.back().text += ',';
    lines.push_back({std::exchange(label, ""), phrase});
  }
}

std::string figures(const Run& run, const MicroStyle& style) {
  const micro::MicroKind& keys = micro_kind();
  std::string text;
  if (const auto time = keys.real_time.of(run)) text += headline(*time, margin_of(run), style);
  if (const auto rate = keys.item_rate.of(run)) text += "    " + format_rate(*rate, "items");
  if (const auto rate = keys.byte_rate.of(run)) text += "    " + format_rate(*rate, "B");
  if (!label_of(run).empty()) text += "    " + one_line(label_of(run));
  if (run.status == Status::invalid) text += "    INVALID";
  std::vector<Statement> lines;
  add_phrases(lines, "sampled", sampling_of(run, style));
  add_phrases(lines, "each", counts_of(run));
  add_phrases(lines, "counters",
              own_counters_of(run, std::bind_front(&Metrics::number, &run.metrics)));
  return text + '\n' + labelled_lines(lines);
}

}  // namespace

std::string micro_view(const Run& run, const MicroStyle& style) {
  std::string text = title(run, style);
  if (run.status != Status::failed) {
    text += figures(run, style);
  } else if (micro::is_skipped(run)) {
    text += "skipped\n";
  } else {
    text += (style.color ? painted(Ink::red, "FAILED") : "FAILED") + '\n';
  }
  for (const std::string& note : run.notes) text += "  " + one_line(note) + '\n';
  return text;
}

std::string repetitions_view(const Repeats& repeats, const MicroStyle& style) {
  const std::optional<Estimate> time = repeats.estimate(micro_kind().real_time);
  if (!time || !time->interval) return "";
  std::vector<double> times = figures_of(repeats, micro_kind().real_time).values;
  std::ranges::sort(times);
  return fmt::format(
      "{}{}    mean of {} repetitions in {} process{}; median {}, standard deviation {}\n",
      title(*repeats.runs.front(), style),
      headline(time->mean, time->interval->high - time->mean, style), time->count, time->processes,
      time->processes == 1 ? "" : "es", time_text(median(times), style),
      time_text(standard_deviation(times), style));
}

std::string suite_view(std::span<const Run> runs) {
  MicroStyle style;
  for (const Run& run : runs) style.name_width = std::max(style.name_width, run.name.size());
  std::string text;
  for (const Measurement& one : measurements_of(runs)) {
    for (const Run* run : one.repeats.runs) text += micro_view(*run, style);
    text += repetitions_view(one.repeats, style);
  }
  return std::ranges::any_of(runs, has_lone_interval) ? text + std::string{interval_caveat} : text;
}

bool has_lone_interval(const Run& run) {
  return margin_of(run) && micro_kind().processes.of(run).value_or(1) == 1;
}

std::string painted(Ink ink, std::string_view text) {
  return fmt::format("\033[0;{}m{}\033[m", static_cast<int>(ink), text);
}

}  // namespace weir::report
