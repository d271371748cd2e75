// A reporter's Run is a session's GoogleRow in another shape. The built-in reporters turn it back,
// so that each format is written in one place.

#include "gbench/reporters.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <iostream>

#include "gbench/complexity.hpp"
#include "gbench/program.hpp"
#include "host/streams.hpp"
#include "micro/kind/google_benchmark.hpp"
#include "micro/session/google_formats.hpp"

namespace weir::gbench {
namespace {

using Reported = benchmark::BenchmarkReporter::Run;
using micro::GoogleRow;

/// From the seconds of all iterations to the figure that is shown.
double adjustment(const Reported& run) {
  return benchmark::GetTimeUnitMultiplier(run.time_unit) /
         static_cast<double>(std::max<std::int64_t>(run.iterations, 1));
}

double scale_of(const Reported& run) {
  return run.aggregate_unit == benchmark::kPercentage && !run.report_rms ? 1 : adjustment(run);
}

/// The counters that measure() has made of a MemoryManager's result, turned back.
void add_memory_result(Reported& run, const GoogleRow& row) {
  if (row.memory_iterations == 0) return;
  const auto bytes = [&](std::string_view name) {
    const std::optional<double> value = row.counter(name);
    return value ? std::llround(*value) : benchmark::MemoryManager::TombstoneValue;
  };
  run.allocs_per_iter = row.counter("allocs_per_iter").value_or(0);
  run.memory_result = benchmark::MemoryManager::Result{
      .num_allocs = std::llround(run.allocs_per_iter * static_cast<double>(row.memory_iterations)),
      .max_bytes_used = bytes("max_bytes_used"),
      .total_allocated_bytes = bytes("total_allocated_bytes"),
      .net_heap_growth = bytes("net_heap_growth"),
      .memory_iterations = row.memory_iterations};
}

GoogleRow to_row(const Reported& run) {
  GoogleRow row{.kind = run.report_big_o                         ? GoogleRow::Kind::big_o
                        : run.report_rms                         ? GoogleRow::Kind::rms
                        : run.run_type == Reported::RT_Aggregate ? GoogleRow::Kind::statistic
                                                                 : GoogleRow::Kind::repetition,
                .run_name = run.run_name.str(),
                .aggregate_name = run.aggregate_name,
                .is_percentage = run.aggregate_unit == benchmark::kPercentage,
                .big_o = std::string{name_of(run.complexity)},
                .family_index = run.family_index,
                .per_family_instance_index = run.per_family_instance_index,
                .repetitions = run.repetitions,
                .repetition_index = run.repetition_index,
                .threads = run.threads,
                .iterations = run.iterations,
                .real_time = run.real_accumulated_time * scale_of(run),
                .cpu_time = run.cpu_accumulated_time * scale_of(run),
                .time_unit = to_weir(run.time_unit),
                .label = run.report_label};
  if (run.skipped == benchmark::internal::SkippedWithError) row.error = run.skip_message;
  if (run.skipped == benchmark::internal::SkippedWithMessage) row.skipped = run.skip_message;
  for (const auto& [name, counter] : run.counters) {
    row.counters.push_back(
        {name, counter.value, static_cast<std::uint32_t>(counter.flags), counter.oneK});
  }
  return row;
}

std::vector<GoogleRow> to_rows(const std::vector<Reported>& runs) {
  std::vector<GoogleRow> rows(runs.size());
  std::ranges::transform(runs, rows.begin(), to_row);
  return rows;
}

std::string listing(const std::vector<benchmark::internal::BenchmarkInstance>& cases,
                    micro::Format format) {
  std::vector<GoogleRow> rows;
  for (const auto& one : cases) rows.push_back({.run_name = one.name().str()});
  return micro::list_names(rows, format);
}

micro::GoogleTable table_for(std::size_t name_width, int output_options) {
  return {name_width, (output_options & benchmark::ConsoleReporter::OO_Tabular) != 0};
}

}  // namespace

Reported reported_run(const GoogleRow& row, const Instance& instance) {
  const Family& family = instance.family();
  const bool is_aggregate = row.kind != GoogleRow::Kind::repetition;
  Reported run{.run_name = instance.name(),
               .run_type = is_aggregate ? Reported::RT_Aggregate : Reported::RT_Iteration,
               .aggregate_name = row.aggregate_name,
               .aggregate_unit = row.is_percentage ? benchmark::kPercentage : benchmark::kTime,
               .family_index = row.family_index,
               .per_family_instance_index = row.per_family_instance_index,
               .repetitions = row.repetitions,
               .repetition_index = is_aggregate ? -1 : row.repetition_index,
               .threads = row.threads,
               .skipped = row.error     ? benchmark::internal::SkippedWithError
                          : row.skipped ? benchmark::internal::SkippedWithMessage
                                        : benchmark::internal::NotSkipped,
               .skip_message = row.error.value_or(row.skipped.value_or("")),
               .error_occurred = row.error.has_value(),
               .error_message = row.error.value_or(""),
               .report_label = row.label,
               .iterations = row.iterations,
               .time_unit = to_google(row.time_unit),
               .report_big_o = row.kind == GoogleRow::Kind::big_o,
               .report_rms = row.kind == GoogleRow::Kind::rms,
               .complexity = row.is_fit() ? curve_named(row.big_o) : family.complexity,
               .complexity_lambda = family.complexity_curve,
               .complexity_n = row.is_fit() ? 0 : row.complexity_n,
               .use_real_time_for_initial_big_o = family.described.timing.manual,
               .statistics = &family.statistics};
  run.real_accumulated_time = row.real_time / scale_of(run);
  run.cpu_accumulated_time = row.cpu_time / scale_of(run);
  for (const GoogleRow::Counter& counter : row.counters) {
    run.counters[counter.name] = {
        counter.value, static_cast<benchmark::Counter::Flags>(static_cast<int>(counter.flags)),
        static_cast<benchmark::Counter::OneK>(counter.one_k)};
  }
  if (row.is_fit()) run.run_name.args.clear();
  if (!is_aggregate) add_memory_result(run, row);
  return run;
}

}  // namespace weir::gbench

namespace benchmark {

using namespace weir::gbench;
using weir::micro::Format;

const char* GetTimeUnitString(TimeUnit unit) { return weir::micro::name_of(to_weir(unit)).data(); }

double GetTimeUnitMultiplier(TimeUnit unit) {
  return 1e9 / weir::report::nanoseconds_in(GetTimeUnitString(unit));
}

const char* BenchmarkReporter::Context::executable_name = program_invocation_name;
const int64_t BenchmarkReporter::Run::no_repetition_index;

BenchmarkReporter::Context::Context() : cpu_info(CPUInfo::Get()), sys_info(SystemInfo::Get()) {}

std::string BenchmarkReporter::Run::benchmark_name() const { return to_row(*this).name(); }

double BenchmarkReporter::Run::GetAdjustedRealTime() const {
  return real_accumulated_time * adjustment(*this);
}

double BenchmarkReporter::Run::GetAdjustedCPUTime() const {
  return cpu_accumulated_time * adjustment(*this);
}

BenchmarkReporter::BenchmarkReporter() : output_(&std::cout), errors_(&std::cerr) {}
BenchmarkReporter::~BenchmarkReporter() = default;
void BenchmarkReporter::ReportRunsConfig(double /*min_time*/, bool /*has_iterations*/,
                                         IterationCount /*iterations*/) {}
void BenchmarkReporter::Finalize() {}

void BenchmarkReporter::PrintBasicContext(std::ostream* stream, const Context& /*context*/) {
  *stream << weir::micro::describe_context(weir::micro::google_context(options()), options());
}

void BenchmarkReporter::List(const std::vector<internal::BenchmarkInstance>& cases) {
  GetOutputStream() << listing(cases, Format::console);
}

bool ConsoleReporter::ReportContext(const Context& context) {
  name_field_width_ = context.name_field_width;
  printed_header_ = false;
  PrintBasicContext(&GetErrorStream(), context);
  return true;
}

void ConsoleReporter::ReportRuns(const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    const bool has_other_columns =
        (output_options_ & OO_Tabular) != 0 &&
        !std::ranges::equal(run.counters, prev_counters_, {}, &UserCounters::value_type::first,
                            &UserCounters::value_type::first);
    if (!std::exchange(printed_header_, true) || has_other_columns) {
      prev_counters_ = run.counters;
      PrintHeader(run);
    }
    PrintRunData(run);
  }
}

void ConsoleReporter::PrintHeader(const Run& run) {
  GetOutputStream() << table_for(name_field_width_, output_options_).heading(to_row(run));
}

void ConsoleReporter::PrintRunData(const Run& run) {
  const bool color = (output_options_ & OO_Color) != 0 && &GetOutputStream() == &std::cout &&
                     options().color.value_or(weir::host::takes_color(STDOUT_FILENO));
  GetOutputStream() << table_for(name_field_width_, output_options_).line(to_row(run), color);
}

bool JSONReporter::ReportContext(const Context& /*context*/) { return true; }

void JSONReporter::ReportRuns(const std::vector<Run>& runs) {
  kept_.insert(kept_.end(), runs.begin(), runs.end());
}

void JSONReporter::Finalize() {
  GetOutputStream() << weir::micro::to_google_json(weir::micro::google_context(options()),
                                                   to_rows(std::exchange(kept_, {})));
}

void JSONReporter::List(const std::vector<internal::BenchmarkInstance>& cases) {
  GetOutputStream() << listing(cases, Format::json);
}

bool CSVReporter::ReportContext(const Context& context) {
  PrintBasicContext(&GetErrorStream(), context);
  return true;
}

void CSVReporter::ReportRuns(const std::vector<Run>& runs) {
  kept_.insert(kept_.end(), runs.begin(), runs.end());
}

void CSVReporter::Finalize() {
  GetOutputStream() << weir::micro::to_google_csv(to_rows(std::exchange(kept_, {})));
}

void CSVReporter::List(const std::vector<internal::BenchmarkInstance>& cases) {
  GetOutputStream() << listing(cases, Format::csv);
}

internal::NewReporter CreateDefaultDisplayReporter() {
  if (options().format == Format::json) return internal::NewReporter{new JSONReporter};
  if (options().format == Format::csv) return internal::NewReporter{new CSVReporter};
  return internal::NewReporter{new ConsoleReporter{
      options().counters_tabular ? ConsoleReporter::OO_ColorTabular : ConsoleReporter::OO_Color}};
}

}  // namespace benchmark
