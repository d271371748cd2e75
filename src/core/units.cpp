#include <weir/units.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <span>

#include <fmt/format.h>

#include <weir/error.hpp>

#include "core/lower_case.hpp"
#include "core/text.hpp"

namespace weir {
namespace {

/// 31 years. Three times as long would not fit a count of a fast clock's ticks.
constexpr Seconds longest_time{1e9};

struct UnitSuffix {
  std::string_view name;
  double factor;
};

/// A number, and the unit after it.
struct Quantity {
  double number = 0;
  std::string_view unit;

  [[nodiscard]] bool is_in(std::initializer_list<std::string_view> names) const {
    return std::ranges::count(names, lower_case(unit)) > 0;
  }
};

[[noreturn]] void refuse(std::string_view text, std::string_view expected) {
  throw InputError(fmt::format("\"{}\" is not {}", text, expected));
}

Quantity quantity_in(std::string_view text, std::string_view expected) {
  const std::string_view rest = trimmed(text);
  double number = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
  if (error != std::errc{} || !std::isfinite(number) || std::signbit(number)) {
    refuse(text, expected);
  }
  return {number, trimmed({end, rest.end()})};
}

Quantity apply_prefix(Quantity quantity) {
  static constexpr std::array<UnitSuffix, 8> prefixes{{{"ki", 0x1p10},
                                                       {"mi", 0x1p20},
                                                       {"gi", 0x1p30},
                                                       {"ti", 0x1p40},
                                                       {"k", 1e3},
                                                       {"m", 1e6},
                                                       {"g", 1e9},
                                                       {"t", 1e12}}};
  for (const auto& [name, factor] : prefixes) {
    if (lower_case(quantity.unit).starts_with(name)) {
      return {quantity.number * factor, quantity.unit.substr(name.size())};
    }
  }
  return quantity;
}

std::uint64_t parse_whole(std::string_view text, std::initializer_list<std::string_view> units,
                          std::string_view expected) {
  const Quantity quantity = apply_prefix(quantity_in(text, expected));
  const double whole = std::round(quantity.number);
  // 1.1k is not exactly 1100 in binary.
  const bool is_whole = std::abs(quantity.number - whole) <= whole * 1e-15;
  if (!quantity.is_in(units) || !is_whole) refuse(text, expected);
  if (whole >= 0x1p53) throw InputError(fmt::format("\"{}\" is too large", text));
  return static_cast<std::uint64_t>(whole);
}

std::string three_digits(double value) {
  const double size = std::abs(value);
  int decimals = size == 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  if (size > 0 && size < 0.9995) decimals = 2 - static_cast<int>(std::floor(std::log10(size)));
  return fmt::format("{:.{}f}", value, decimals);
}

/// `units` ascend.
std::string scaled(double value, std::span<const UnitSuffix> units, std::string_view suffix = "") {
  UnitSuffix chosen = units.front();
  for (const UnitSuffix& unit : units) {
    if (std::abs(value) >= unit.factor * 0.9995) chosen = unit;
  }
  return fmt::format("{} {}{}", three_digits(value / chosen.factor), chosen.name, suffix);
}

constexpr std::array<UnitSuffix, 5> decimal{
    {{"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}}};

}  // namespace

std::optional<MessageRate> message_rate(const Rate& rate, std::uint64_t size) {
  if (const auto* bits = std::get_if<BitRate>(&rate)) {
    return MessageRate{bits->per_second / (8 * static_cast<double>(size))};
  }
  if (const auto* messages = std::get_if<MessageRate>(&rate)) return *messages;
  return std::nullopt;
}

Rate parse_rate(std::string_view text) {
  constexpr std::string_view expected = "a rate; try 10G (bits a second), 50kpps or max";
  if (lower_case(trimmed(text)) == "max") return MaxRate{};
  const Quantity quantity = apply_prefix(quantity_in(text, expected));
  if (quantity.number == 0) refuse(text, "a rate above zero; for no limit, write max");
  if (!std::isfinite(quantity.number)) refuse(text, expected);
  if (quantity.is_in({"pps"})) return MessageRate{quantity.number};
  if (quantity.unit == "B" || quantity.unit == "B/s" || quantity.unit == "Bps") {
    refuse(text, "a rate in bits; multiply bytes by 8 and leave out the B");
  }
  if (!quantity.is_in({"", "b", "bit", "bps", "b/s", "bit/s", "bits/s"})) refuse(text, expected);
  return BitRate{quantity.number};
}

std::uint64_t parse_size(std::string_view text) {
  return parse_whole(text, {"", "b"}, "a whole number of bytes; try 1472 or 64Ki");
}

std::uint64_t parse_count(std::string_view text) {
  return parse_whole(text, {""}, "a whole number; try 1000 or 10k");
}

Seconds parse_seconds(std::string_view text) {
  constexpr std::string_view expected = "a time; try 5, 0.5, 100ms or 2min";
  static constexpr std::array<UnitSuffix, 6> units{
      {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"min", 60}, {"h", 3600}}};
  const Quantity quantity = quantity_in(text, expected);
  for (const auto& [name, factor] : units) {
    if (!quantity.is_in({name})) continue;
    const Seconds time{quantity.number * factor};
    if (time > longest_time) refuse(text, "a time of at most 1e9 seconds");
    return time;
  }
  refuse(text, expected);
}

double parse_ratio(std::string_view text) {
  constexpr std::string_view expected = "a ratio; try 0.001 or 0.1%";
  const Quantity quantity = quantity_in(text, expected);
  if (!quantity.is_in({"", "%"})) refuse(text, expected);
  return quantity.unit.empty() ? quantity.number : quantity.number / 100;
}

std::string to_string(BitRate rate) { return scaled(rate.per_second, decimal, "bit/s"); }

std::string to_string(MessageRate rate) { return scaled(rate.per_second, decimal, "pps"); }

std::string to_string(Seconds time) {
  static constexpr std::array<UnitSuffix, 4> units{
      {{"ns", 1e-9}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}}};
  return scaled(time.count(), units);
}

std::string format_percent(double percent) {
  // Rounding must not turn "nearly all" into "all".
  if (percent >= 99.95 && percent < 100) return ">99.9%";
  return three_digits(percent) + "%";
}

std::string format_size(std::uint64_t bytes) {
  static constexpr std::array<std::string_view, 4> names{"B", "KiB", "MiB", "GiB"};
  std::size_t unit = 0;
  for (; unit + 1 < names.size() && bytes > 0 && bytes % 1024 == 0; ++unit) bytes /= 1024;
  return fmt::format("{} {}", bytes, names[unit]);
}

std::string format_count(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

}  // namespace weir
