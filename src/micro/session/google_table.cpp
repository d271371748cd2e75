#include "micro/session/google_formats.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "micro/kind/console.hpp"
#include "report/one_line.hpp"

namespace weir::micro {
namespace {

using report::Ink;
using report::one_line;

std::string google_time_text(double time) {
  if (time > 9'999'999'999) return fmt::format("{:.4e}", time);
  return fmt::format("{:.{}f}", time, time < 1 ? 3 : time < 10 ? 2 : time < 100 ? 1 : 0);
}

std::string time_cell(const GoogleRow& row, double time) {
  const auto cell = [](const std::string& number, std::string_view unit) {
    return fmt::format("{:>10} {:<4} ", number, unit);
  };
  if (row.kind == GoogleRow::Kind::big_o) return cell(fmt::format("{:.2f}", time), row.big_o);
  if (row.kind == GoogleRow::Kind::rms) return cell(fmt::format("{:.0f}", 100 * time), "%");
  if (row.is_percentage) return cell(fmt::format("{:.2f}", 100 * time), "%");
  return cell(google_time_text(time), name_of(row.time_unit));
}

/// "1.5k", "12.3Mi", "250u"
std::string with_prefix(double value, std::int64_t one_k) {
  const auto step = static_cast<double>(one_k);
  const double size = std::abs(value);
  double scaled = size;
  for (const char prefix : std::string_view{size > step - 1 ? "kMGTPEZY" : ""}) {
    if ((scaled /= step) > step - 1) continue;
    const bool binary = one_k == 1024;
    return fmt::format("{:g}{}{}", std::copysign(scaled, value),
                       binary && prefix == 'k' ? 'K' : prefix, binary ? "i" : "");
  }
  for (const char prefix : std::string_view{size < 0.01 ? "munpfazy" : ""}) {
    if ((scaled *= step) >= 1) return fmt::format("{:g}{}", std::copysign(scaled, value), prefix);
  }
  return fmt::format("{:g}", value);
}

std::string counter_text(const GoogleRow& row, const GoogleRow::Counter& counter) {
  if (row.is_percentage) return fmt::format("{:.2f}%", 100 * counter.value);
  std::string text = with_prefix(counter.value, counter.one_k);
  if ((counter.flags & GoogleRow::Counter::is_rate) == 0) return text;
  return text + ((counter.flags & GoogleRow::Counter::is_inverted) != 0 ? "s" : "/s");
}

std::string columns_of(const GoogleRow& row) {
  std::string columns;
  for (const GoogleRow::Counter& counter : row.counters) {
    columns += fmt::format(" {:>10}", one_line(counter.name));
  }
  return columns;
}

}  // namespace

std::string GoogleTable::heading(const GoogleRow& row) const {
  const std::string columns = columns_of(row);
  const std::string titles =
      fmt::format("{:<{}} {:>13} {:>15} {:>12}{}", "Benchmark", name_width_, "Time", "CPU",
                  "Iterations", tabular_ || columns.empty() ? columns : " UserCounters...");
  return fmt::format("{0}\n{1}\n{0}\n", std::string(titles.size(), '-'), titles);
}

std::string GoogleTable::counters(const GoogleRow& row) const {
  std::string text;
  for (const GoogleRow::Counter& counter : row.counters) {
    const std::string value = counter_text(row, counter);
    text += tabular_ ? fmt::format(" {:>{}}", value, std::max<std::size_t>(10, counter.name.size()))
                     : fmt::format(" {}={}", one_line(counter.name), value);
  }
  return text;
}

std::string GoogleTable::line(const GoogleRow& row, bool color) const {
  const auto paint = [color](Ink ink, const std::string& part) {
    return color ? report::painted(ink, part) : part;
  };
  std::string text = paint(row.is_fit() ? Ink::blue : Ink::green,
                           fmt::format("{:<{}} ", one_line(row.name()), name_width_));
  if (row.error) {
    text += paint(Ink::red, fmt::format("ERROR OCCURRED: '{}'", one_line(*row.error)));
  } else if (row.skipped) {
    text += fmt::format("SKIPPED: '{}'", one_line(*row.skipped));
  } else {
    text += paint(Ink::yellow, time_cell(row, row.real_time) + time_cell(row, row.cpu_time));
    if (!row.is_fit()) text += paint(Ink::cyan, fmt::format("{:>10}", row.iterations));
    text += counters(row);
    if (!row.label.empty()) text += ' ' + one_line(row.label);
  }
  return text + '\n';
}

std::string GoogleTable::lines(std::span<const GoogleRow> rows, bool color) {
  std::string text;
  for (const GoogleRow& row : rows) {
    if (!columns_ || (tabular_ && columns_ != columns_of(row))) text += heading(row);
    columns_ = columns_of(row);
    text += line(row, color);
  }
  return text;
}

}  // namespace weir::micro
