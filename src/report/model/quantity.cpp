#include "report/model/quantity.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/units.hpp>

namespace weir::report {
namespace {

/// Whole numbers are exact, and others keep at least four digits.
std::string format_plain(double value) {
  const double size = std::abs(value);
  if (size >= 1e18 || (size < 1000 && size != std::round(size)))
    return fmt::format("{:.4g}", value);
  return (value < 0 ? "-" : "") + format_count(static_cast<std::uint64_t>(std::round(size)));
}

}  // namespace

std::string format(double value, Unit unit) {
  if (!(std::abs(value) < 1e18)) return fmt::format("{:.4g}", value);
  switch (unit) {
    case Unit::size:
      return value >= 0 && value == std::round(value)
                 ? format_size(static_cast<std::uint64_t>(value))
                 : format_plain(value) + " B";
    case Unit::bit_rate:
      return to_string(BitRate{value});
    case Unit::packet_rate:
      return to_string(MessageRate{value});
    case Unit::nanoseconds:
      return to_string(Seconds{value * 1e-9});
    case Unit::seconds:
      return to_string(Seconds{value});
    case Unit::percent:
      return format_percent(value);
    case Unit::plain:
    case Unit::count:
      break;
  }
  return format_plain(value);
}

std::string format_spread(const Estimate& estimate, Unit unit) {
  if (!estimate.interval) return "";
  const auto [low, high] = *estimate.interval;
  const double margin = high - estimate.mean;
  if (!(margin > 0) || !std::isfinite(margin)) return "";
  if (low == 0 || (unit == Unit::percent && high == 100)) {
    return fmt::format("({} to {})", low == 0 ? "0" : format(low, unit), format(high, unit));
  }
  const double size = std::abs(estimate.mean);
  if (unit == Unit::percent) {
    const double points = std::max(margin, size / 1000);
    return points < 10 ? fmt::format("±{:.2g} pp", points) : fmt::format("±{:.0f} pp", points);
  }
  const double percent = 100 * margin / size;
  if (percent >= 1000) return "±" + format(margin, unit);
  return fmt::format("±{:.{}f}%", std::max(percent, 0.1), percent < 9.95 ? 1 : 0);
}

std::string format_rate(double rate, std::string_view unit) {
  std::string prefix;
  for (const char next : std::string_view{"kMGTP"}) {
    if (rate < 999.5) break;
    rate /= 1000;
    prefix = next;
  }
  return fmt::format("{:.3g}{}", rate, unit == "B" ? " " + prefix : prefix + " ") +
         std::string{unit} + "/s";
}

std::string format_whole_percent(double percent) {
  // Adding zero turns -0 into 0.
  return fmt::format("{:.0f}%", std::round(percent) + 0.0);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

}  // namespace weir::report
