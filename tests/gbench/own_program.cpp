// A suite for test_google_program.py that uses what lies around the cases: its command line, its
// standard output, the context and reporters. It is C++11, and includes the split headers only.

#include <benchmark/benchmark_api.h>
#include <benchmark/counter.h>
#include <benchmark/export.h>
#include <benchmark/macros.h>
#include <benchmark/managers.h>
#include <benchmark/registration.h>
#include <benchmark/reporter.h>
#include <benchmark/state.h>
#include <benchmark/statistics.h>
#include <benchmark/sysinfo.h>
#include <benchmark/types.h>
#include <benchmark/utils.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace {

/// In each way that there is, if the variable CHATTY is set.
void chat(const std::string& when) {
  if (std::getenv("CHATTY") == nullptr) return;
  std::cout << when << " by cout\n" << std::flush;
  const std::string line = when + " by write\n";
  if (write(STDOUT_FILENO, line.data(), line.size()) < 0) std::abort();
  if (std::system(("echo " + when + " by child").c_str()) != 0) std::abort();
  std::printf("%s by printf\n", when.c_str());
}

BENCHMARK_UNUSED const bool has_chatted = (chat("loading"), true);

// NOLINTNEXTLINE(performance-unnecessary-value-param): Google's can be copied, so suites do this.
int64_t size_of(benchmark::State state) { return state.range(0); }

void sized(benchmark::State& state) {
  chat("measuring");
  for (auto _ : state) benchmark::ClobberMemory();
  state.SetComplexityN(size_of(state));
}
BENCHMARK(sized)->Arg(8)->Arg(64)->Iterations(10)->Complexity(benchmark::oN);

void crash(benchmark::State& /*state*/) { std::abort(); }

void hang(benchmark::State& state) {
  for (auto _ : state) pause();
}

}  // namespace

#ifdef WITHOUT_MAIN
BENCHMARK(crash)->Name("DISABLED_crash");
BENCHMARK(hang)->Name("DISABLED_hang");
#else
namespace {

struct Memory : benchmark::MemoryManager {
  using MemoryManager::Stop;
  void Start() override {}
  void Stop(Result& result) override {
    result.num_allocs = 7;
    result.max_bytes_used = 64;
    result.net_heap_growth = -3;
  }
};

struct Table : benchmark::ConsoleReporter {
  void ReportRunsConfig(double /*time*/, bool has_count, benchmark::IterationCount count) override {
    if (has_count) std::cout << "asked for " << count << '\n';
  }
  void PrintHeader(const Run& /*run*/) override {
    std::cout << "width " << name_field_width_ << '\n';
  }
  void PrintRunData(const Run& run) override {
    if (run.run_type != Run::RT_Iteration) return;
    const benchmark::MemoryManager::Result& memory = run.memory_result;
    std::cout << "n " << run.complexity_n << ", " << run.statistics->back().name_;
    if (run.memory_result) {
      std::cout << ", " << memory.num_allocs << " in " << memory.memory_iterations << " is "
                << run.allocs_per_iter << ", " << run.memory_result->max_bytes_used << " bytes, "
                << memory.net_heap_growth << " left";
    }
    std::cout << '\n';
  }
  void List(const std::vector<benchmark::internal::BenchmarkInstance>& cases) override {
    std::cout << cases.size() << " cases\n";
  }
};

}  // namespace

int main(int argc, char** argv) {
  const auto has = [&](const std::string& word) { return std::count(argv, argv + argc, word) > 0; };
  chat("starting");
  if (has("reenter")) benchmark::MaybeReenterWithoutASLR(argc, argv);
  if (has("crash")) benchmark::RegisterBenchmark("crash", crash);
  if (has("hang")) benchmark::RegisterBenchmark("hang", hang);
  if (has("context")) benchmark::AddCustomContext("early", "1");
  // It takes the flag for itself.
  if (has("hide")) --argc;
  if (!has("uninitialised")) benchmark::Initialize(&argc, argv);
  if (has("strict") && benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  if (has("arguments")) {
    for (int at = 1; at < argc; ++at) std::cerr << "argument " << argv[at] << '\n';
  }
  if (std::map<std::string, std::string>* context = benchmark::internal::GetGlobalContext()) {
    (*context)["count"] = std::to_string(context->size());
    context->erase("secret");
  }
  Memory memory;
  if (has("memory")) benchmark::RegisterMemoryManager(&memory);

  chat("initialised");
  Table table;
  const std::unique_ptr<benchmark::BenchmarkReporter> owned =
      benchmark::CreateDefaultDisplayReporter();
  const std::unique_ptr<benchmark::BenchmarkReporter> adopted(
      static_cast<benchmark::BenchmarkReporter*>(benchmark::CreateDefaultDisplayReporter()));
  benchmark::RunSpecifiedBenchmarks(has("table")     ? &table
                                    : has("owned")   ? owned.get()
                                    : has("adopted") ? adopted.get()
                                                     : nullptr);
  if (has("again")) benchmark::RunSpecifiedBenchmarks("no such case");
  if (has("verbosity")) std::cout << "verbosity " << benchmark::GetBenchmarkVerbosity() << '\n';
  chat("ending");
  benchmark::Shutdown();
}
#endif
