#include "gbench/complexity.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace weir::gbench {
namespace {

using benchmark::BigO;

/// In the order of BigO.
constexpr std::array<std::string_view, 9> curve_names{"",    "(1)",  "N", "N^2", "N^3",
                                                      "lgN", "NlgN", "",  "f(N)"};

struct TimeAtSize {
  benchmark::ComplexityN size;
  double real_time;
  double cpu_time;
};

struct Fit {
  double coefficient;
  /// The root of the mean squared error, over the mean time.
  double error;
};

double height(BigO curve, const Family& family, benchmark::ComplexityN size) {
  const auto n = static_cast<double>(size);
  if (curve == benchmark::oLambda) {
    return family.complexity_curve != nullptr ? family.complexity_curve(size) : NAN;
  }
  // In the order of curve_names.
  return std::array{1.0, 1.0, n, n * n, n * n * n, std::log2(n), n * std::log2(n), 1.0}.at(curve);
}

/// Least squares, through the origin.
Fit fit(BigO curve, const Family& family, std::span<const TimeAtSize> points,
        double TimeAtSize::*time) {
  double products = 0;
  double squares = 0;
  double times = 0;
  for (const TimeAtSize& point : points) {
    const double x = height(curve, family, point.size);
    products += x * point.*time;
    squares += x * x;
    times += point.*time;
  }
  const double coefficient = products / squares;
  double misses = 0;
  for (const TimeAtSize& point : points) {
    misses += std::pow(point.*time - coefficient * height(curve, family, point.size), 2);
  }
  return {coefficient, std::sqrt(misses * static_cast<double>(points.size())) / times};
}

BigO best_curve(const Family& family, std::span<const TimeAtSize> points) {
  if (family.complexity != benchmark::oAuto) return family.complexity;
  const auto time = family.described.timing.manual ? &TimeAtSize::real_time : &TimeAtSize::cpu_time;
  const auto error = [&](BigO curve) { return fit(curve, family, points, time).error; };
  return std::min({benchmark::o1, benchmark::oLogN, benchmark::oN, benchmark::oNLogN,
                   benchmark::oNSquared, benchmark::oNCubed},
                  [&](BigO one, BigO other) { return error(one) < error(other); });
}

}  // namespace

std::string_view name_of(BigO curve) { return curve_names.at(curve); }

BigO curve_named(std::string_view name) {
  return static_cast<BigO>(std::ranges::find(curve_names, name) - curve_names.begin());
}

std::vector<micro::GoogleRow> complexity_rows(const Instance& first,
                                              std::span<const micro::GoogleRow> rows) {
  const Family& family = first.family();
  std::vector<TimeAtSize> points;
  micro::GoogleRow big_o;
  for (const micro::GoogleRow& row : rows) {
    if (row.complexity_n <= 0) continue;
    if (points.empty()) big_o = row;
    points.push_back({row.complexity_n, row.real_time, row.cpu_time});
  }
  if (family.complexity == benchmark::oNone || points.size() < 2) return {};

  const BigO curve = best_curve(family, points);
  const Fit real = fit(curve, family, points, &TimeAtSize::real_time);
  const Fit cpu = fit(curve, family, points, &TimeAtSize::cpu_time);
  benchmark::BenchmarkName name = first.name();
  name.args.clear();

  big_o.kind = micro::GoogleRow::Kind::big_o;
  big_o.run_name = name.str();
  big_o.aggregate_name = "BigO";
  big_o.big_o = name_of(curve);
  big_o.iterations = 0;
  big_o.real_time = real.coefficient;
  big_o.cpu_time = cpu.coefficient;
  big_o.counters.clear();

  micro::GoogleRow rms = big_o;
  rms.kind = micro::GoogleRow::Kind::rms;
  rms.aggregate_name = "RMS";
  rms.is_percentage = true;
  rms.real_time = real.error;
  rms.cpu_time = cpu.error;
  return {big_o, rms};
}

}  // namespace weir::gbench
