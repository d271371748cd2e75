/// The percentiles that a latency run stores and its reports show.
#pragma once

#include <array>
#include <string_view>

namespace weir {

struct NamedPercentile {
  /// As in the key `rtt_p99_9_ns`.
  std::string_view name;
  double percent;

  /// With so few samples none lies beyond it.
  [[nodiscard]] constexpr bool is_only_maximum(double samples) const {
    return percent > 50 && samples * (100 - percent) < 99.999;
  }
};

inline constexpr std::array<NamedPercentile, 5> reported_percentiles{
    {{"p50", 50}, {"p90", 90}, {"p99", 99}, {"p99_9", 99.9}, {"p99_99", 99.99}}};

}  // namespace weir
