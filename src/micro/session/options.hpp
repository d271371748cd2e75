/// What a suite's command line and environment ask for. All fronts take the same flags.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/compare_options.hpp>

#include "micro/counters/choice.hpp"
#include "micro/engine/goal.hpp"
#include "saving/destination.hpp"

namespace weir::micro {

enum class Front {
  native,  ///< Weir's own console. An unknown flag, or a repeated name, is an error.
  google,  ///< Google Benchmark's table. Unknown flags are the program's, and names may repeat.
};

enum class Format { console, json, csv };
inline constexpr std::array<std::string_view, 3> format_names{"console", "json", "csv"};
enum class TimeUnit { ns, us, ms, s };
inline constexpr std::array<std::string_view, 4> time_unit_names{"ns", "us", "ms", "s"};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is one, grouped for readers.
struct Options {
  Front front = Front::native;
  /// Whether a Google Benchmark suite has a main() of its own. Weir's flags then need their prefix.
  bool own_main = false;
  /// Whether `benchmark_out` silences the terminal. Failures still go to the standard error.
  bool silent_with_file = false;

  /// As in micro/filter/filter.hpp.
  std::string filter;
  bool list_tests = false;
  bool help = false;

  /// For cases that set no count or time of their own.
  Goal goal;
  bool quick = false;
  /// The most processes that a case is measured in.
  std::optional<std::uint64_t> processes;
  std::uint64_t repetitions = 1;
  bool dry_run = false;
  bool interleave = false;
  CounterChoice counters;

  /// For the alternatives that the suite compares.
  CompareOptions comparison;

  bool in_process = false;
  /// It is a rank of an MPI job. The session finds that out.
  bool in_step = false;
  /// Whether a process of one thread makes its workers by fork() alone. They then go on from the
  /// session, so what came before it is not done twice, and the program may have come from a pipe.
  bool fork_worker = false;
  /// A case that finishes no sample for this long counts as hung; 0 for never.
  Seconds timeout{60};

  Format format = Format::console;
  std::string benchmark_out;
  Format out_format = Format::json;
  bool report_aggregates_only = false;
  bool display_aggregates_only = false;
  /// By default, on a terminal.
  std::optional<bool> color;
  bool counters_tabular = false;
  /// For cases that set none. By default ns, and on Weir's own console whatever suits the figure.
  std::optional<TimeUnit> time_unit;
  /// Joins the context of Google Benchmark's formats, and the environment of Weir's document.
  Fields context;
  int verbosity = 0;

  /// For Weir's own document and reports.
  saving::Destination destination;

  /// Whether `benchmark_out` or one of the destination's files is the standard output.
  [[nodiscard]] bool saves_to_stdout() const;
};

/// Takes the flags that it knows out of `arguments`, whose first is the program, and leaves the
/// rest in order. A flag beats its environment variable, which beats `defaults`. Throws InputError
/// for a bad value and, in a native front, for an unknown flag; there "--" ends the flags.
Options parse_options(std::vector<std::string>& arguments, Options defaults = {});
/// The same, in place.
Options parse_options(int& argc, char** argv, Options defaults = {});
/// Sets only `help` and what says where the results go.
Options parse_output_options(std::span<const std::string> arguments, Options defaults);

/// What `--help` prints.
std::string describe_flags();

}  // namespace weir::micro
