#include "micro/session/flags.hpp"

#include <strings.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/text.hpp"
#include "host/environment/kernel_text.hpp"

namespace weir::micro {
namespace {

using Text = const std::string&;

/// As in Google Benchmark, whatever is not a kind of "no".
bool is_yes(Text typed) {
  return std::ranges::none_of(std::array{"0", "f", "n", "false", "no", "off"},
                              [&](const char* no) { return strcasecmp(typed.c_str(), no) == 0; });
}

template <bool Options::*member>
void set_switch(Options& options, Text typed) {
  options.*member = is_yes(typed);
}

/// Mostly an unset shell variable.
std::string not_empty(Text typed) {
  if (typed.empty()) throw InputError("it is empty");
  return typed;
}

template <class Enum, std::size_t count>
Enum parse_choice(Text typed, const std::array<std::string_view, count>& names) {
  const auto found = std::ranges::find(names, typed);
  if (found == names.end()) {
    throw InputError(fmt::format("\"{}\" is not one of {}", typed, fmt::join(names, ", ")));
  }
  return static_cast<Enum>(found - names.begin());
}

template <Format Options::*member>
void set_format(Options& options, Text typed) {
  constexpr std::array<std::string_view, 3> names{"console", "json", "csv"};
  options.*member = parse_choice<Format>(typed, names);
}

void set_time_unit(Options& options, Text typed) {
  if (!typed.empty()) options.time_unit = parse_choice<TimeUnit>(typed, time_unit_names);
}

void set_color(Options& options, Text typed) {
  options.color = typed == "auto" ? std::nullopt : std::optional{is_yes(not_empty(typed))};
}

std::uint64_t at_least_one(std::string_view typed) {
  const std::uint64_t count = parse_count(typed);
  if (count == 0) throw InputError("the count must be at least 1");
  return count;
}

void set_min_time(Options& options, Text typed) {
  options.goal.iterations.reset();
  options.goal.min_time.reset();
  if (typed.ends_with('x')) {
    options.goal.iterations = at_least_one(typed.substr(0, typed.size() - 1));
  } else {
    options.goal.min_time = parse_seconds(typed);
  }
}

void set_warmup(Options& options, Text typed) {
  options.goal.warmup = std::max(parse_seconds(typed), Goal{}.warmup);
}

void set_precision(Options& options, Text typed) {
  options.goal.precision = parse_ratio(typed);
  if (options.goal.precision == 0 || options.goal.precision >= 1) {
    throw InputError("it must be above 0 and below 100%; try 0.5%");
  }
}

void set_time_limit(Options& options, Text typed) {
  options.goal.time_limit = parse_seconds(typed);
  if (options.goal.time_limit == Seconds{0}) throw InputError("it must be above 0");
}

void add_events(Options& options, Text typed) {
  std::vector<std::string>& events = options.counters.events;
  for (const std::string_view event : split(typed, ", ")) {
    if (std::ranges::count(events, event) == 0) events.emplace_back(event);
  }
}

void add_context(Options& options, Text typed) {
  for (const std::string_view pair : split(typed, ",")) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
      throw InputError(fmt::format("\"{}\" is not KEY=VALUE", pair));
    }
    options.context[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
}

/// Any text will do, since `make V=yes` sets this flag's variable.
void set_verbosity(Options& options, Text typed) {
  options.verbosity = host::leading_integer(typed).value_or(0) > 0 ? 1 : 0;
}

constexpr auto flags = std::to_array<Flag>({
    {"benchmark_filter", "REGEX", "Run the cases that match; -REGEX for the others",
     [](Options& options, Text typed) { options.filter = typed; }},
    {"benchmark_list_tests", "", "List the cases, and run none", set_switch<&Options::list_tests>},
    {"precision", "SHARE", "Sample until the interval is this narrow (1%)", set_precision},
    {"time-limit", "TIME", "or until a case has taken this long (4s)", set_time_limit},
    {"benchmark_min_time", "TIME|Nx", "Instead, measure for this long, or N times", set_min_time},
    {"benchmark_min_warmup_time", "TIME", "Warm up for at least this long", set_warmup},
    {"benchmark_repetitions", "N", "Measure each case N times",
     [](Options& options, Text typed) { options.repetitions = at_least_one(typed); }},
    {"benchmark_enable_random_interleaving", "", "Shuffle cases and repetitions",
     set_switch<&Options::interleave>},
    {"benchmark_dry_run", "", "Run one iteration of each case", set_switch<&Options::dry_run>},
    {"counters", "EVENTS", "Count these events too", add_events},
    {"benchmark_perf_counters", "EVENTS", "The same", add_events},
    {"perf-stat", "EVENTS", "Have `perf stat` count these instead",
     [](Options& options, Text typed) { options.counters.perf_stat = not_empty(typed); }},
    {"perf-control", "CTL,ACK", "Switch a `perf record` through its FIFOs",
     [](Options& options, Text typed) { options.counters.perf_control = not_empty(typed); }},
    {"compare-threshold", "SHARE", "The least change between alternatives that matters (2%)",
     [](Options& options, Text typed) { options.comparison.threshold = parse_ratio(typed); }},
    {"compare-max-time", "TIME", "The most time for comparing two of them (5s)",
     [](Options& options, Text typed) { options.comparison.max_time = parse_seconds(typed); }},
    {"timeout", "TIME", "Fail a case that stands still this long (60s; 0: never)",
     [](Options& options, Text typed) { options.timeout = parse_seconds(typed); }},
    {"in-process", "", "Use no worker process; for debuggers", set_switch<&Options::in_process>},
    {"out", "FILE", "Also save FILE.json, .html, .md or .csv; may be repeated",
     [](Options& options, Text typed) {
       options.destination.files.emplace_back(not_empty(typed));
     }},
    {"force", "", "Replace a file even if it is not one of Weir's",
     [](Options& options, Text typed) { options.destination.force = is_yes(typed); }},
    {"json", "", "Print the result document alone",
     [](Options& options, Text typed) { options.destination.json = is_yes(typed); }},
    {"anonymous", "", "Leave out host and user names, addresses and home folders",
     [](Options& options, Text typed) { options.destination.anonymous = is_yes(typed); }},
    {"benchmark_format", "FORMAT", "Print console (default), json or csv",
     set_format<&Options::format>},
    {"benchmark_out", "FILE", "Also save Google Benchmark's format",
     [](Options& options, Text typed) { options.benchmark_out = typed; }},
    {"benchmark_out_format", "FORMAT", "as json (default), console or csv",
     set_format<&Options::out_format>},
    {"benchmark_report_aggregates_only", "", "Of repetitions, give only the statistics",
     set_switch<&Options::report_aggregates_only>},
    {"benchmark_display_aggregates_only", "", "The same, but keep all in the file",
     set_switch<&Options::display_aggregates_only>},
    {"benchmark_time_unit", "UNIT", "ns, us, ms or s", set_time_unit},
    {"benchmark_color", "WHEN", "auto (default), true or false", set_color},
    {"benchmark_counters_tabular", "", "Give each counter a column",
     set_switch<&Options::counters_tabular>},
    {"benchmark_context", "KEY=VALUE,...", "Store these with the results", add_context},
    {"v", "LEVEL", "From 1, name each case as it starts", set_verbosity},
});

}  // namespace

std::string Flag::variable() const {
  std::string text = name.starts_with("benchmark_") || name == "v" ? "" : "WEIR_";
  for (const char letter : name) {
    text += letter == '-' || letter == '_' ? '_' : static_cast<char>(letter - 'a' + 'A');
  }
  return text;
}

std::span<const Flag> all_flags() { return flags; }

}  // namespace weir::micro
