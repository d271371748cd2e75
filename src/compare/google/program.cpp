#include "compare/google/program.hpp"

#include <sys/mman.h>

#include <algorithm>

#include <fmt/format.h>

#include "host/kernel_file.hpp"
#include "host/process_ending.hpp"
#include "micro/filter/filter.hpp"
#include "report/json.hpp"

namespace weir::compare::google {
namespace {

/// Without them, the caller's environment could change what is run.
const std::vector<std::string> usual_flags{"BENCHMARK_LIST_TESTS=false",
                                           "BENCHMARK_FORMAT=console",
                                           "BENCHMARK_OUT_FORMAT=json",
                                           "BENCHMARK_OUT=",
                                           "BENCHMARK_REPETITIONS=1",
                                           "BENCHMARK_DRY_RUN=false",
                                           "BENCHMARK_REPORT_AGGREGATES_ONLY=false",
                                           "BENCHMARK_DISPLAY_AGGREGATES_ONLY=true",
                                           "BENCHMARK_ENABLE_RANDOM_INTERLEAVING=false",
                                           "WEIR_IN_PROCESS=true"};

/// A thread that is only started and joined takes less.
constexpr Seconds least_help{200e-6};

Seconds helpers_time(const host::Usage& usage) {
  return usage.cpu - usage.main_thread_cpu.value_or(std::min(usage.cpu, usage.wall));
}

Seconds time_asleep(const host::Usage& usage) {
  return std::max(usage.wall - usage.cpu - usage.run_queue, Seconds{});
}

}  // namespace

BenchmarkProgram::BenchmarkProgram(std::string_view side, Argv command,
                                   const CompareOptions& options)
    : side_(side),
      command_(std::move(command)),
      options_(&options),
      results_(checked(memfd_create("results", MFD_CLOEXEC), "cannot make a file in memory")) {
  const std::string empty_listing = list(matches_nothing);
  // 1.7 reads the variable as a number, and says so when it is none.
  takes_counts_ = empty_listing.find("BENCHMARK_MIN_TIME is expected") == std::string::npos;
  if (!takes_counts_) library_ = "1.7";
  // A program that is no benchmark is not run a second time.
  auto names = listed_names("", empty_listing);
  if (names) names = listed_names(list("."), empty_listing);
  if (!names) {
    throw MeasureError(fmt::format(
        "{} is no benchmark built on Weir or Google Benchmark, or it sets its own filter; to time "
        "it as a whole, use --commands",
        command_.front()));
  }
  names_ = std::move(*names);
}

host::ProcessOptions BenchmarkProgram::with_flags(std::vector<std::string> flags) const {
  for (const std::string& usual : usual_flags) {
    const std::string_view name = std::string_view{usual}.substr(0, usual.find('=') + 1);
    const auto sets_it = [&](const std::string& flag) { return flag.starts_with(name); };
    if (std::ranges::none_of(flags, sets_it)) flags.push_back(usual);
  }
  return {.arguments = command_,
          .environment = std::move(flags),
          .plain_numbers = true,
          .folder = options_->folders.at(side_ == side_names[0] ? 0 : 1),
          .timeout = options_->timeout,
          .interrupt = options_->interrupt};
}

std::string BenchmarkProgram::describe(const host::ProcessResult& ended) const {
  return host::describe_ending(ended, with_flags({}), "--timeout") +
         host::last_words(ended, with_flags({}));
}

std::string BenchmarkProgram::list(std::string_view filter) {
  host::ProcessOptions process = with_flags({"BENCHMARK_LIST_TESTS=true", "BENCHMARK_MIN_TIME=1x",
                                             fmt::format("BENCHMARK_FILTER={}", filter)});
  process.merge_errors = true;
  host::ProcessResult ended = host::run_process(process);
  if (ended.ending == host::Ending::interrupted) throw MeasureError("interrupted");
  // Weir's suites, and some others, exit with 1 when nothing matches.
  const bool has_complained = ended.output.find(matches_nothing) != std::string::npos;
  if (ended.ending != host::Ending::exited || (ended.code != 0 && !has_complained)) {
    ended.errors = std::move(ended.output);
    throw MeasureError(fmt::format("{} did not list its cases, so it may be no benchmark. {}",
                                   command_.front(), describe(ended)));
  }
  if (filter == matches_nothing) start_up_ = ended.usage;
  note_start_up(ended.usage);
  return std::move(ended.output);
}

void BenchmarkProgram::note_start_up(const host::Usage& usage) {
  if (usage.wall < start_up_.wall) start_up_.wall = usage.wall;
  start_up_.sleeps = std::min(start_up_.sleeps, usage.sleeps);
  start_up_asleep_ = std::min(start_up_asleep_, time_asleep(usage));
}

host::ProcessOptions BenchmarkProgram::order(const CaseName& wanted, const RunSize& size,
                                             std::optional<int> cpu) {
  checked(ftruncate(results_.get(), 0), "cannot empty a file in memory");
  // Every version takes a time without a unit.
  host::ProcessOptions process = with_flags(
      {"BENCHMARK_FILTER=" + micro::exact_filter(wanted.name),
       size.iterations ? fmt::format("BENCHMARK_MIN_TIME={}x", *size.iterations)
                       : fmt::format("BENCHMARK_MIN_TIME={:.9f}",
                                     size.length.count() / library_overshoot + 1e-9),
       fmt::format("BENCHMARK_MIN_WARMUP_TIME={:.9f}", size.warm_up.count()),
       // Unlike the console, it leaves stderr to the suite's own last words.
       "BENCHMARK_FORMAT=json", fmt::format("BENCHMARK_REPETITIONS={}", size.repetitions),
       fmt::format("BENCHMARK_OUT=/dev/fd/{}", host::shared_descriptor_number)});
  process.shared_descriptor = results_.get();
  process.output = host::Stdout::discarded;
  process.cpu = cpu;
  process.short_turns = cpu.has_value();
  return process;
}

ProcessTimes BenchmarkProgram::read(const CaseName& wanted, const host::ProcessResult& ended) {
  if (ended.ending == host::Ending::interrupted) throw RunInterrupted{};
  const auto crash = [&](const std::string& what) {
    return Unmeasured{PairResult::Outcome::crashed, fmt::format("The {} build {}", side_, what)};
  };
  const std::string unfinished = "did not finish it. " + describe(ended);
  if (ended.ending != host::Ending::exited) throw crash(unfinished);
  ProcessTimes reading;
  try {
    // The library copies the bytes of names and of the program's path, whatever they are.
    const std::string text =
        json::valid_utf8(host::read_kernel_file(fmt::format("/proc/self/fd/{}", results_.get()),
                                                json::max_file_bytes)
                             .value_or(""));
    const Value document = json::read(text, {.allow_non_finite = true});
    reading = times_in(document.fields(), {json::valid_utf8(wanted.name), wanted.namesakes});
    if (takes_counts_) library_ = Node{document}["context"]["library_version"].string();
  } catch (Unmeasured& unmeasured) {
    unmeasured.note = fmt::format("In the {} build: {}", side_, unmeasured.note);
    throw;
  } catch (const InputError& error) {
    if (ended.code != 0) throw crash(unfinished);
    throw crash(fmt::format("exited with status 0, but wrote no results to BENCHMARK_OUT ({}).",
                            error.what()));
  }
  if (ended.code != 0) throw crash(unfinished);

  const host::Usage& usage = ended.usage;
  note_start_up(usage);
  reading.sleeps = usage.sleeps - start_up_.sleeps;
  reading.cpu = std::max(usage.cpu - start_up_.cpu, Seconds{});
  reading.spent = reading.surely_slept() ? usage.wall - start_up_.wall : reading.cpu;
  if (reading.sleeps > 0) reading.asleep = time_asleep(usage) - start_up_asleep_;
  if (usage.cpu > Seconds{}) reading.queueing = usage.run_queue / usage.cpu;
  reading.has_helpers = helpers_time(usage) > 2 * helpers_time(start_up_) + least_help;
  return reading;
}

Both<BenchmarkProgram> both_programs(const Both<Argv>& commands, const CompareOptions& options) {
  return {{{side_names[0], commands[0], options}, {side_names[1], commands[1], options}}};
}

}  // namespace weir::compare::google
