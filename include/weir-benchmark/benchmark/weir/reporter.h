/// For a suite that takes the figures itself.
///
///     struct Collector : benchmark::ConsoleReporter {
///       void ReportRuns(const std::vector<Run>& runs) override { ... }
///     };
///     benchmark::RunSpecifiedBenchmarks(&collector);
#pragma once

#include <stdint.h>

#include <iosfwd>
#include <string>
#include <vector>

#include "family.h"
#include "machine.h"
#include "program.h"

namespace weir {
namespace gbench {
class RowWriter;
}
}  // namespace weir

namespace benchmark {

/// The parts of a case's name. Those that it has are joined by slashes.
struct BenchmarkName {
  std::string function_name;
  std::string args;
  std::string min_time;
  std::string min_warmup_time;
  std::string iterations;
  std::string repetitions;
  std::string time_type;
  std::string threads;

  std::string str() const;
};

/// "ns", "us", "ms" or "s"
const char* GetTimeUnitString(TimeUnit unit);
/// How many of it make a second.
double GetTimeUnitMultiplier(TimeUnit unit);

class BenchmarkReporter {
 public:
  struct Context {
    Context();

    const CPUInfo& cpu_info;
    const SystemInfo& sys_info;
    /// Enough for the longest name.
    std::size_t name_field_width = 0;
    static const char* executable_name;
  };

  /// One repetition of a case, or a figure of several.
  struct Run {
    enum RunType { RT_Iteration, RT_Aggregate };
    static const int64_t no_repetition_index = -1;

    std::string benchmark_name() const;
    /// Of one iteration, in `time_unit`.
    double GetAdjustedRealTime() const;
    double GetAdjustedCPUTime() const;

    BenchmarkName run_name;
    RunType run_type = RT_Iteration;
    std::string aggregate_name;
    StatisticUnit aggregate_unit = kTime;
    int64_t family_index = 0;
    int64_t per_family_instance_index = 0;
    int64_t repetitions = 1;
    int64_t repetition_index = 0;
    int64_t threads = 1;

    internal::Skipped skipped = internal::NotSkipped;
    std::string skip_message;
    /// The same for an error, under 1.7's names.
    bool error_occurred = false;
    std::string error_message;
    std::string report_label;

    IterationCount iterations = 1;
    TimeUnit time_unit = kNanosecond;
    /// The seconds of all iterations. For a percentage, the share itself.
    double real_accumulated_time = 0;
    double cpu_accumulated_time = 0;
    UserCounters counters;

    bool report_big_o = false;
    bool report_rms = false;
    BigO complexity = oNone;
  };

  BenchmarkReporter();
  virtual ~BenchmarkReporter();

  /// Comes first. If it returns false, no case runs.
  virtual bool ReportContext(const Context& context) = 0;
  /// Never called: sampling fixes neither a time nor a count beforehand.
  virtual void ReportRunsConfig(double min_time, bool has_iterations, IterationCount iterations);
  /// Gets a case's repetitions, and in another call their aggregates.
  virtual void ReportRuns(const std::vector<Run>& runs) = 0;
  virtual void Finalize();

  void SetOutputStream(std::ostream* stream) { output_ = stream; }
  void SetErrorStream(std::ostream* stream) { errors_ = stream; }
  std::ostream& GetOutputStream() const { return *output_; }
  std::ostream& GetErrorStream() const { return *errors_; }

  static void PrintBasicContext(std::ostream* stream, const Context& context);

 private:
  std::ostream* output_;
  std::ostream* errors_;
};

namespace internal {

/// Writes one of the formats that the flags can ask for.
class FormatReporter : public BenchmarkReporter {
 public:
  FormatReporter(const FormatReporter&) = delete;
  FormatReporter& operator=(const FormatReporter&) = delete;
  ~FormatReporter() override;

  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;

 protected:
  /// Takes ownership.
  explicit FormatReporter(weir::gbench::RowWriter* writer);

 private:
  weir::gbench::RowWriter* writer_;
};

}  // namespace internal

class ConsoleReporter : public internal::FormatReporter {
 public:
  enum OutputOptions {
    OO_None = 0,
    OO_Color = 1,
    OO_Tabular = 2,
    OO_ColorTabular = 3,
    OO_Defaults = OO_ColorTabular,
  };

  explicit ConsoleReporter(OutputOptions options = OO_Defaults);
};

class JSONReporter : public internal::FormatReporter {
 public:
  JSONReporter();
};

class CSVReporter : public internal::FormatReporter {
 public:
  CSVReporter();
};

/// A new one, of the format that the flags ask for. The caller may delete it.
BenchmarkReporter* CreateDefaultDisplayReporter();

}  // namespace benchmark
