/// What a suite with a main() of its own calls.
///
///     benchmark::Initialize(&argc, argv);
///     if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
///     benchmark::RunSpecifiedBenchmarks();
///     benchmark::Shutdown();
#pragma once

#include <stdint.h>

#include <cstddef>
#include <map>
#include <string>
#include <utility>

#include "callback.h"
#include "family.h"

namespace benchmark {

class BenchmarkReporter;

/// Google Benchmark's. Weir has no fixed time.
const char kDefaultMinTimeStr[] = "0.5s";

void PrintDefaultHelp();
/// Takes Google Benchmark's flags and those that begin with --weir_ out of `argv`; a bad value ends
/// the program with status 2. Unless --weir_in_process is given, the program is started again as a
/// worker, so what comes before this call runs again.
void Initialize(int* argc, char** argv, void (*print_help)() = PrintDefaultHelp);
/// Complains of each argument that is left, and returns whether there was one.
bool ReportUnrecognizedArguments(int argc, char** argv);
/// Starts the program again with address randomisation off, where that is allowed.
void MaybeReenterWithoutASLR(int argc, char** argv);

/// Each returns how many cases the filter chose. A null reporter is the one that the flags ask for.
std::size_t RunSpecifiedBenchmarks();
std::size_t RunSpecifiedBenchmarks(std::string filter);
std::size_t RunSpecifiedBenchmarks(BenchmarkReporter* display, BenchmarkReporter* file = nullptr);
std::size_t RunSpecifiedBenchmarks(BenchmarkReporter* display, std::string filter);
std::size_t RunSpecifiedBenchmarks(BenchmarkReporter* display, BenchmarkReporter* file,
                                   std::string filter);
void Shutdown();

void AddCustomContext(const std::string& key, const std::string& value);
std::string GetBenchmarkFilter();
void SetBenchmarkFilter(std::string filter);
TimeUnit GetDefaultTimeUnit();
void SetDefaultTimeUnit(TimeUnit unit);
int32_t GetBenchmarkVerbosity();
/// "weir 0.1.0"
std::string GetBenchmarkVersion();

/// Watches one more call of each case, of at most 16 iterations, which is not timed.
class MemoryManager {
 public:
  /// A figure that the manager does not have.
  static constexpr int64_t TombstoneValue = INT64_MAX;

  struct Result {
    int64_t num_allocs = 0;
    int64_t max_bytes_used = 0;
    int64_t total_allocated_bytes = TombstoneValue;
    int64_t net_heap_growth = TombstoneValue;
    IterationCount memory_iterations = 0;
  };

  virtual ~MemoryManager() = default;
  virtual void Start() = 0;
  /// Override either. The second is 1.7's.
  virtual void Stop(Result& result) { Stop(&result); }
  virtual void Stop(Result* /*result*/) {}
};

/// Is switched on for the loop of one more call of each case, as long as the measured one.
class ProfilerManager {
 public:
  virtual ~ProfilerManager() = default;
  virtual void AfterSetupStart() = 0;
  virtual void BeforeTeardownStop() = 0;
};

/// The caller keeps ownership. Null removes it.
void RegisterMemoryManager(MemoryManager* manager);
void RegisterProfilerManager(ProfilerManager* manager);

namespace internal {

/// What AddCustomContext() and --benchmark_context have given; null until either has. The program
/// may change it before a run.
std::map<std::string, std::string>*& GetGlobalContext();
/// Makes std::cout usable in a static constructor.
int InitializeStreams();

using LoopHook = Callback<const std::string&, IterationCount>;
/// Takes ownership.
void set_loop_hook(bool after, LoopHook* hook);
/// Returns the exit status.
int run_main(int argc, char** argv);

}  // namespace internal

/// Only Weir has these. `hook(name, iterations)` runs immediately before, or after, the loop of
/// each call of a case, with the iterations of all its threads. The last call is the one reported.
template <class Hook>
void BeforeLoop(Hook hook) {
  internal::set_loop_hook(false, internal::LoopHook::of(std::move(hook)));
}
template <class Hook>
void AfterLoop(Hook hook) {
  internal::set_loop_hook(true, internal::LoopHook::of(std::move(hook)));
}

}  // namespace benchmark
