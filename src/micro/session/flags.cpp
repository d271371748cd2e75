#include "micro/session/flags.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/require.hpp"
#include "core/text.hpp"
#include "micro/engine/visits.hpp"
#include "micro/filter/filter.hpp"

namespace weir::micro {
namespace {

std::uint64_t at_least_one(std::string_view typed) {
  const std::uint64_t count = parse_count(typed);
  require(count > 0, "the count must be at least 1");
  return count;
}

std::uint64_t parse_processes(const std::string& typed) {
  const std::uint64_t count = parse_count(typed);
  require(count >= 1 && count <= most_processes,
          fmt::format("it must be from 1 to {}", most_processes));
  return count;
}

/// The first two beat a front's default time. A time that is asked for is set later, and beats
/// them.
void declare_goal(Arguments& flags, Goal& goal) {
  flags.option("--precision", "SHARE", "Measure until the interval is this narrow (1%)",
               [&](const std::string& typed) {
                 goal.min_time.reset();
                 goal.precision = parse_ratio(typed);
                 require(goal.precision > 0 && goal.precision < 1,
                         "it must be above 0 and below 100%; try 0.5%");
               });
  flags.option("--time-limit", "TIME", "Or until a case has taken this long (0.45s; up to 4s)",
               [&](const std::string& typed) {
                 goal.min_time.reset();
                 goal.time_limit = parse_seconds(typed);
                 require(goal.time_limit > Seconds{0}, "it must be above 0");
               });
  flags.option("--benchmark_min_time", "TIME|Nx", "Instead, measure for this long, or N times",
               [&](const std::string& typed) {
                 goal.iterations.reset();
                 goal.min_time.reset();
                 if (typed.ends_with('x')) {
                   goal.iterations = at_least_one(typed.substr(0, typed.size() - 1));
                 } else {
                   goal.min_time = parse_seconds(typed);
                 }
               });
  flags.parsed(
      "--benchmark_min_warmup_time", "TIME", "Warm up for at least this long", goal.warmup,
      [](const std::string& typed) { return std::max(parse_seconds(typed), Goal{}.warmup); });
}

void declare_counters(Arguments& flags, CounterChoice& counters) {
  const auto add_events = [&events = counters.events](const std::string& typed) {
    for (const std::string_view event : split(typed, ", ")) {
      if (std::ranges::count(events, event) == 0) events.emplace_back(event);
    }
  };
  flags.group("Counters");
  flags.option("--counters", "EVENT,...", "Count these events too", add_events);
  flags.option("--benchmark_perf_counters", "EVENT,...", "The same", add_events);
  flags.text("--perf-stat", "EVENTS", "Have `perf stat` count these instead", counters.perf_stat);
  flags.text("--perf-control", "CTL,ACK", "Switch a `perf record` through its FIFOs",
             counters.perf_control);
}

void add_context(Fields& context, const std::string& typed) {
  for (const std::string_view pair : split(typed, ",")) {
    const std::size_t equals = pair.find('=');
    require(equals > 0 && equals < pair.size(), fmt::format("\"{}\" is not KEY=VALUE", pair));
    context[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
}

void declare_output(Arguments& flags, Options& options) {
  options.destination.declare(flags);
  flags.choice<Format>("--benchmark_format", format_names, "What to print (console)",
                       options.format);
  flags.parsed("--benchmark_out", "FILE", "Also save Google Benchmark's format",
               options.benchmark_out, std::identity{});
  flags.choice<Format>("--benchmark_out_format", format_names, "Which one (json)",
                       options.out_format);
  flags.flag("--benchmark_report_aggregates_only", "Of repetitions, give only the statistics",
             options.report_aggregates_only);
  flags.flag("--benchmark_display_aggregates_only", "The same, but keep all in the file",
             options.display_aggregates_only);
  flags.option("--benchmark_time_unit", "ns|us|ms|s", "For cases that set none",
               [&](const std::string& typed) {
                 if (typed.empty()) return;
                 options.time_unit = static_cast<TimeUnit>(place_among(time_unit_names, typed));
               });
  flags.parsed("--benchmark_color", "auto|true|false", "Whether to colour the console (auto)",
               options.color, [](const std::string& typed) {
                 return typed == "auto" ? std::nullopt : std::optional{is_yes(not_empty(typed))};
               });
  flags.flag("--benchmark_counters_tabular", "Give each counter a column",
             options.counters_tabular);
  flags.option("--benchmark_context", "KEY=VALUE,...", "Store these with the results",
               [&](const std::string& typed) { add_context(options.context, typed); });
  // Any text will do, since `make V=yes` sets this flag's variable.
  flags.parsed("--v", "LEVEL", "From 1, name each case as it starts", options.verbosity,
               [](const std::string& typed) { return parse_number<int>(typed).value_or(0); });
}

bool has_prefix(std::string_view word) {
  return word.starts_with("--weir_") || word.starts_with("--weir-");
}

/// Null if it is none of a suite's. A slip after Weir's prefix is refused, as main() may ignore it.
const DeclaredOption* flag_called(const Arguments& flags, const std::string& name) {
  if (!has_prefix(name)) return flags.find(name);
  std::string wanted = name;
  std::replace(wanted.begin() + 2, wanted.end(), '-', '_');
  for (const DeclaredOption& flag : flags.options()) {
    if (spell(flag.name(), Spelling::prefixed) == wanted) return &flag;
  }
  throw InputError(fmt::format("unknown flag \"{}\"; see --help", name));
}

/// Google Benchmark takes --v only with "=" and a number.
bool is_the_programs(const DeclaredOption& flag, std::string_view word) {
  if (flag.name() != "--v") return !has_prefix(word) && !word.starts_with("--benchmark_");
  return !word.starts_with("--v=") || !parse_number<int>(word.substr(word.find('=') + 1));
}

}  // namespace

double parse_threshold(const std::string& typed) {
  const double share = parse_ratio(typed);
  require(share == 0 || typed.find('%') != std::string::npos,
          fmt::format("\"{}\" could be a share or a percentage; write {:.6g}%{}", typed, share,
                      share < 1 ? fmt::format(" or {:.6g}%", share * 100) : ""));
  return share;
}

void declare_comparison(Arguments& arguments, const std::string& prefix, CompareOptions& options) {
  arguments.parsed(prefix + "threshold", "PERCENT", "The least change that matters (2%)",
                   options.threshold, parse_threshold);
  arguments.parsed(prefix + "max-time", "TIME",
                   "Give up on a case that is unclear after this long (5s)", options.max_time,
                   parse_seconds);
}

Arguments suite_flags(Options& options) {
  Arguments flags;
  flags.parsed(filter_flag, "REGEX", "Only the cases that match; -REGEX for the others",
               options.filter, parse_filter);
  flags.flag("--benchmark_list_tests", "List the cases, and run none", options.list_tests);
  flags.flag("--quick", "A few milliseconds a case, in one process; rare costs can be missed",
             options.quick);
  flags.parsed("--processes", "N", "Measure each case in N processes (up to 10, as time allows)",
               options.processes, parse_processes);
  declare_goal(flags, options.goal);
  flags.parsed("--benchmark_repetitions", "N", "Measure each case N times", options.repetitions,
               at_least_one);
  flags.flag("--benchmark_enable_random_interleaving", "Shuffle cases and repetitions",
             options.interleave);
  flags.flag("--benchmark_dry_run", "Run one iteration of each case", options.dry_run);
  declare_counters(flags, options.counters);
  flags.group("Alternatives that the suite compares");
  declare_comparison(flags, "--compare-", options.comparison);
  flags.group("Crashes and hangs");
  flags.parsed("--timeout", "TIME", "Fail a case that stands still this long (60s; 0: never)",
               options.timeout, parse_seconds);
  flags.flag("--in-process", "Use no worker process; for debuggers", options.in_process);
  declare_output(flags, options);
  return flags;
}

SortedWords sort_suite_words(const Arguments& flags, std::span<const std::string> words,
                             Dialect dialect, bool own_main) {
  std::vector<std::string> plain;
  std::vector<std::string> others;
  auto word = words.begin();
  for (; word != words.end() && *word != "--"; ++word) {
    const std::size_t equals = std::min(word->find('='), word->size());
    const DeclaredOption* flag = flag_called(flags, word->substr(0, equals));
    if (flag == nullptr || (own_main && is_the_programs(*flag, *word))) {
      others.push_back(*word);
      continue;
    }
    plain.push_back(flag->name() + word->substr(equals));
    const bool value_follows = flag->takes_value && equals == word->size();
    if (value_follows && word + 1 != words.end()) plain.push_back(*++word);
  }
  others.insert(others.end(), word, words.end());
  SortedWords sorted = sort_words(flags, plain, dialect);
  sorted.others = dialect == Dialect::weir ? sort_words({}, others).others : others;
  return sorted;
}

}  // namespace weir::micro
