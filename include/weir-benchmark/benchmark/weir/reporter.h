/// For a suite that takes the figures itself.
///
///     struct Collector : benchmark::ConsoleReporter {
///       void ReportRuns(const std::vector<Run>& runs) override { ... }
///     };
///     benchmark::RunSpecifiedBenchmarks(&collector);
#pragma once

#include <stdint.h>

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "family.h"
#include "machine.h"
#include "program.h"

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

namespace internal {

/// A case, as a listing has it.
class BenchmarkInstance {
 public:
  explicit BenchmarkInstance(BenchmarkName name) : name_(std::move(name)) {}
  const BenchmarkName& name() const { return name_; }

 private:
  BenchmarkName name_;
};

/// It also serves as the pointer that it once was, which is null if no MemoryManager watched.
struct MemoryResult : MemoryManager::Result {
  MemoryResult() = default;
  MemoryResult(const MemoryManager::Result& figures) : MemoryManager::Result(figures) {}

  operator const MemoryManager::Result*() const { return memory_iterations > 0 ? this : nullptr; }
  const MemoryManager::Result* operator->() const { return this; }
};

}  // namespace internal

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
    BigOFunc* complexity_lambda = nullptr;
    ComplexityN complexity_n = 0;
    bool use_real_time_for_initial_big_o = false;
    /// Those that the case's repetitions get.
    const std::vector<internal::Statistics>* statistics = nullptr;

    /// A MemoryManager's figures. They are among the counters too.
    internal::MemoryResult memory_result;
    double allocs_per_iter = 0;
    /// Never set, as in Google Benchmark.
    double max_heapbytes_used = 0;
  };

  struct PerFamilyRunReports {
    int num_runs_total = 0;
    int num_runs_done = 0;
    std::vector<Run> Runs;
  };

  BenchmarkReporter();
  BenchmarkReporter(const BenchmarkReporter&) = default;
  BenchmarkReporter& operator=(const BenchmarkReporter&) = default;
  virtual ~BenchmarkReporter();

  /// Comes first. If it returns false, no case runs.
  virtual bool ReportContext(const Context& context) = 0;
  /// Comes before a case's repetitions: the seconds that it or the flags asked for, or else those
  /// that it took; whether they asked for a count; and the iterations of one thread.
  virtual void ReportRunsConfig(double min_time, bool has_iterations, IterationCount iterations);
  /// Gets a case's repetitions, and in another call their aggregates.
  virtual void ReportRuns(const std::vector<Run>& runs) = 0;
  virtual void Finalize();
  /// For --benchmark_list_tests, in place of all those.
  virtual void List(const std::vector<internal::BenchmarkInstance>& cases);

  void SetOutputStream(std::ostream* stream) { output_ = stream; }
  void SetErrorStream(std::ostream* stream) { errors_ = stream; }
  std::ostream& GetOutputStream() const { return *output_; }
  std::ostream& GetErrorStream() const { return *errors_; }

  static void PrintBasicContext(std::ostream* stream, const Context& context);

 private:
  std::ostream* output_;
  std::ostream* errors_;
};

class ConsoleReporter : public BenchmarkReporter {
 public:
  enum OutputOptions {
    OO_None = 0,
    OO_Color = 1,
    OO_Tabular = 2,
    OO_ColorTabular = 3,
    OO_Defaults = OO_ColorTabular,
  };

  explicit ConsoleReporter(OutputOptions options = OO_Defaults) : output_options_(options) {}

  bool ReportContext(const Context& context) override;
  /// Calls the two below.
  void ReportRuns(const std::vector<Run>& runs) override;

 protected:
  virtual void PrintHeader(const Run& run);
  virtual void PrintRunData(const Run& run);

  OutputOptions output_options_;
  std::size_t name_field_width_ = 0;
  /// Those of the last heading.
  UserCounters prev_counters_;
  bool printed_header_ = false;
};

/// These two write when the run ends.
class JSONReporter : public BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;
  void List(const std::vector<internal::BenchmarkInstance>& cases) override;

 private:
  std::vector<Run> kept_;
};

class CSVReporter : public BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;
  void List(const std::vector<internal::BenchmarkInstance>& cases) override;

 private:
  std::vector<Run> kept_;
};

namespace internal {

/// Google Benchmark gives a plain pointer up to 1.9.5, and a unique_ptr since. This is both.
struct NewReporter : std::unique_ptr<BenchmarkReporter> {
  using std::unique_ptr<BenchmarkReporter>::unique_ptr;

  operator BenchmarkReporter*() && { return release(); }
  operator BenchmarkReporter*() const& { return get(); }
  /// So that `delete` does not compile on one that still owns its reporter.
  operator NewReporter*() const& = delete;
};

}  // namespace internal

/// A new one, of the format that the flags ask for.
internal::NewReporter CreateDefaultDisplayReporter();

}  // namespace benchmark
