/// The reporters that a suite passes to RunSpecifiedBenchmarks(), for one round.
#pragma once

#include <filesystem>
#include <span>
#include <sstream>

#include "gbench/family.hpp"
#include "micro/session/round.hpp"

namespace weir::gbench {

class OwnReporters {
 public:
  /// Either may be null. All three must outlast it. Throws InputError if `file` has no file.
  OwnReporters(benchmark::BenchmarkReporter* display, benchmark::BenchmarkReporter* file,
               std::span<const Instance> instances);

  void listen(micro::Listeners& listeners) const;
  /// Whether they want the cases to run.
  bool open(std::span<const std::size_t> chosen);
  /// Throws MeasureError.
  void close();

 private:
  using Rows = std::span<const micro::GoogleRow>;

  void tell(benchmark::BenchmarkReporter* reporter, const std::function<void()>& call) const;
  void report(benchmark::BenchmarkReporter* reporter, Rows rows) const;
  void list(Rows rows) const;

  benchmark::BenchmarkReporter* display_;
  benchmark::BenchmarkReporter* file_;
  std::span<const Instance> instances_;
  std::filesystem::path path_;
  /// What the file is to hold, so that the earlier one lasts until this is whole.
  std::ostringstream stream_;
};

}  // namespace weir::gbench
