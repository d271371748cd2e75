/// Function runs on the console, as a suite prints them and as `weir report` does.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/model/tables.hpp"

namespace weir::report {

struct MicroStyle {
  std::size_t name_width = 0;
  /// "ns", "us", "ms" or "s"; empty for whichever suits each figure.
  std::string_view time_unit;
  bool color = false;
};

/// With its status and notes. It takes a run of any shape.
std::string micro_view(const Run& run, const MicroStyle& style);
/// What the repetitions of one case come to; empty unless two have a time.
std::string repetitions_view(const Repeats& repeats, const MicroStyle& style);
/// All of that for a whole suite, with the caveat.
std::string suite_view(std::span<const Run> runs);

/// For a line in a sweep's summary.
std::vector<FigureColumn> function_summary();

/// Whether it has an interval, and that covers only one process.
bool has_lone_interval(const Run& run);
/// To be said once, after such runs.
inline constexpr std::string_view interval_caveat =
    "\nA single run in one process shows that one's spread; another process can differ by more.\n";

enum class Ink { bold = 1, red = 31, green, yellow, blue, cyan = 36 };
std::string painted(Ink ink, std::string_view text);

}  // namespace weir::report
