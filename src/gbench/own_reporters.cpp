#include "gbench/own_reporters.hpp"

#include <weir/report.hpp>

#include "gbench/program.hpp"
#include "gbench/reporters.hpp"
#include "micro/session/streams.hpp"

namespace weir::gbench {
namespace {

using benchmark::BenchmarkReporter;

void report_config(BenchmarkReporter& reporter, const BenchmarkReporter::Run& first,
                   const micro::Case& described) {
  const micro::Goal& asked = options().goal;
  const std::optional<Seconds> time = described.min_time ? described.min_time : asked.min_time;
  const auto threads = static_cast<double>(first.threads);
  reporter.ReportRunsConfig(time ? time->count() : first.real_accumulated_time / threads,
                            described.iterations || asked.iterations,
                            first.iterations / first.threads);
}

}  // namespace

OwnReporters::OwnReporters(BenchmarkReporter* display, BenchmarkReporter* file,
                           std::span<const Instance> instances)
    : display_(options().destination.json || options().saves_to_stdout() ? nullptr : display),
      file_(file),
      instances_(instances) {
  if (file != nullptr && options().benchmark_out.empty()) {
    throw InputError("the program has a file reporter, so it needs --benchmark_out=FILE");
  }
}

/// The display's reporter is what writes the format, however it prints, so it is not diverted.
void OwnReporters::tell(BenchmarkReporter* reporter, const std::function<void()>& call) const {
  if (reporter == nullptr) return;
  micro::flush_streams();
  std::optional<LentStdout> lent;
  if (reporter == display_) lent.emplace();
  call();
  reporter->GetOutputStream().flush();
  micro::flush_streams();
}

void OwnReporters::report(BenchmarkReporter* reporter, Rows rows) const {
  if (rows.empty()) return;
  std::vector<BenchmarkReporter::Run> runs;
  for (const auto& row : rows) runs.push_back(reported_run(row, instances_[row.case_index]));
  tell(reporter, [&] {
    if (rows.front().kind == micro::GoogleRow::Kind::repetition) {
      report_config(*reporter, runs.front(), instances_[rows.front().case_index].describe());
    }
    reporter->ReportRuns(runs);
  });
}

void OwnReporters::list(Rows rows) const {
  std::vector<benchmark::internal::BenchmarkInstance> cases;
  for (const auto& row : rows) cases.emplace_back(instances_[row.case_index].name());
  tell(display_, [&] { display_->List(cases); });
}

void OwnReporters::listen(micro::Listeners& listeners) const {
  if (file_ != nullptr) listeners.file = [this](Rows rows) { report(file_, rows); };
  if (display_ == nullptr) return;
  listeners.display = [this](Rows rows) { report(display_, rows); };
  listeners.list = [this](Rows rows) { list(rows); };
}

bool OwnReporters::open(std::span<const std::size_t> chosen) {
  if (display_ == nullptr && file_ == nullptr) return true;
  BenchmarkReporter::Context context;
  for (const std::size_t index : chosen) {
    const std::size_t width = instances_[index].name().str().size() + sizeof "median";
    context.name_field_width = std::max(context.name_field_width, width);
  }
  if (file_ != nullptr) {
    // A case may change the working directory.
    path_ = std::filesystem::absolute(options().benchmark_out);
    file_->SetOutputStream(&stream_);
    file_->SetErrorStream(&stream_);
  }
  bool is_wanted = true;
  for (BenchmarkReporter* reporter : {display_, file_}) {
    if (is_wanted) tell(reporter, [&] { is_wanted = reporter->ReportContext(context); });
  }
  return is_wanted;
}

void OwnReporters::close() {
  for (BenchmarkReporter* reporter : {display_, file_}) {
    tell(reporter, [reporter] { reporter->Finalize(); });
  }
  if (file_ != nullptr) write_file(path_, stream_.view());
  if (display_ != nullptr && !display_->GetOutputStream()) {
    throw MeasureError("the program's reporter could not write its output");
  }
}

}  // namespace weir::gbench
