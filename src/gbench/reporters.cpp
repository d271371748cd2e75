// A reporter's Run is a session's GoogleRow in another shape. The built-in reporters turn it back,
// so that each format is written in one place.

#include <unistd.h>

#include <algorithm>
#include <cerrno>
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

Reported to_reported(const GoogleRow& row, const Instance& instance) {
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
               .report_rms = row.kind == GoogleRow::Kind::rms};
  run.real_accumulated_time = row.real_time / scale_of(run);
  run.cpu_accumulated_time = row.cpu_time / scale_of(run);
  for (const GoogleRow::Counter& counter : row.counters) {
    run.counters[counter.name] = {
        counter.value, static_cast<benchmark::Counter::Flags>(static_cast<int>(counter.flags)),
        static_cast<benchmark::Counter::OneK>(counter.one_k)};
  }
  if (row.is_fit()) {
    run.run_name.args.clear();
    run.complexity = curve_named(row.big_o);
  }
  return run;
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

}  // namespace

class RowWriter {
 public:
  micro::Format format;
  /// Whether it may colour, where the flags and the terminal let it.
  bool color = false;
  bool tabular = false;
  micro::GoogleTable table{10, tabular};
  /// JSON and CSV are written at the end.
  std::vector<GoogleRow> rows;
};

void report_rows(benchmark::BenchmarkReporter* reporter, std::span<const Instance> instances,
                 std::span<const GoogleRow> rows) {
  std::vector<Reported> runs;
  for (const GoogleRow& row : rows) runs.push_back(to_reported(row, instances[row.case_index]));
  reporter->ReportRuns(runs);
  reporter->GetOutputStream().flush();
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

namespace internal {

FormatReporter::FormatReporter(RowWriter* writer) : writer_(writer) {}
FormatReporter::~FormatReporter() { delete writer_; }

bool FormatReporter::ReportContext(const Context& context) {
  writer_->table = {context.name_field_width, writer_->tabular};
  if (writer_->format != Format::json) PrintBasicContext(&GetErrorStream(), context);
  return true;
}

void FormatReporter::ReportRuns(const std::vector<Run>& runs) {
  std::ranges::transform(runs, std::back_inserter(writer_->rows), to_row);
  if (writer_->format != Format::console) return;
  const bool color = writer_->color && &GetOutputStream() == &std::cout &&
                     options().color.value_or(weir::host::takes_color(STDOUT_FILENO));
  GetOutputStream() << writer_->table.lines(std::exchange(writer_->rows, {}), color);
}

void FormatReporter::Finalize() {
  using namespace weir::micro;
  const std::vector<GoogleRow> rows = std::exchange(writer_->rows, {});
  if (writer_->format == Format::csv) GetOutputStream() << to_google_csv(rows);
  if (writer_->format == Format::json) {
    GetOutputStream() << to_google_json(google_context(options()), rows);
  }
}

}  // namespace internal

ConsoleReporter::ConsoleReporter(OutputOptions options)
    : FormatReporter(
          new RowWriter{Format::console, (options & OO_Color) != 0, (options & OO_Tabular) != 0}) {}
JSONReporter::JSONReporter() : FormatReporter(new RowWriter{Format::json}) {}
CSVReporter::CSVReporter() : FormatReporter(new RowWriter{Format::csv}) {}

BenchmarkReporter* CreateDefaultDisplayReporter() {
  struct Default final : internal::FormatReporter {
    Default() : FormatReporter(new RowWriter{options().format, true, options().counters_tabular}) {}
  };
  return new Default;
}

}  // namespace benchmark
