// A Google Benchmark suite with a main() of its own, for test_google_front.py. Cases report what
// they saw as counters. The words on the command line that are no flags choose what main() adds.

#include <benchmark/benchmark.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>

namespace {

using benchmark::Counter;
using benchmark::State;
using namespace std::chrono_literals;

/// About 1 ns a step.
void work(int steps) {
  uint64_t value = 1;
  for (int step = 0; step < steps; ++step) {
    value *= 0x9e3779b97f4a7c15;
    __asm__ volatile("" : "+r"(value));
  }
}

void report_counts(State& state, int64_t ran) {
  state.counters["ran"] = static_cast<double>(ran);
  state.counters["said"] = static_cast<double>(state.iterations());
  state.counters["most"] = static_cast<double>(state.max_iterations);
}

void range_for(State& state) {
  int64_t ran = 0;
  for (auto _ : state) ++ran, work(20);
  report_counts(state, ran);
}
BENCHMARK(range_for);
BENCHMARK(range_for)->Iterations(12345);
BENCHMARK(range_for)->Iterations(12345)->Threads(3);

void keep_running(State& state) {
  int64_t ran = 0;
  while (state.KeepRunningBatch(state.range(0))) {
    work(static_cast<int>(20 * state.range(0)));
    ran += state.range(0);
    if (state.iterations() != ran) state.SkipWithError("iterations() is wrong");
  }
  report_counts(state, ran);
}
BENCHMARK(keep_running)->Arg(1)->Arg(7)->Arg(5000);
BENCHMARK(keep_running)->Arg(1)->Arg(7)->Arg(5000)->Iterations(12345)->Threads(1)->Threads(3);

void one_batch(State& state) {
  while (state.KeepRunningBatch(state.max_iterations)) {
    for (int64_t left = state.max_iterations; left > 0; --left) work(20);
  }
}
BENCHMARK(one_batch);

void paused_2ns(State& state) {
  for (auto _ : state) {
    state.PauseTiming();
    state.ResumeTiming();
    work(2);
  }
}
BENCHMARK(paused_2ns);

void paused_setup(State& state) {
  for (auto _ : state) {
    state.PauseTiming();
    std::this_thread::sleep_for(1ms);
    state.ResumeTiming();
    work(10);
  }
}
BENCHMARK(paused_setup);

/// Each iteration begins paused but the first.
void paused_across(State& state) {
  bool is_first = true;
  for (auto _ : state) {
    if (!std::exchange(is_first, false)) {
      std::this_thread::sleep_for(5ms);
      state.ResumeTiming();
    }
    state.PauseTiming();
  }
}
BENCHMARK(paused_across)->Iterations(20);

void slow_setup(State& state) {
  static int setups = 0;
  std::this_thread::sleep_for(300ms);
  for (auto _ : state) work(20);
  state.counters["setups"] = ++setups;
}
BENCHMARK(slow_setup);

void warmed_up(State& state) {
  static const auto first_call = std::chrono::steady_clock::now();
  const std::chrono::duration<double> earlier = std::chrono::steady_clock::now() - first_call;
  for (auto _ : state) work(1000);
  state.counters["earlier_seconds"] = earlier.count();
}
BENCHMARK(warmed_up)->MinTime(0.001)->MinWarmUpTime(0.1);

void folded(State& state) {
  for (auto _ : state) std::sqrt(2.0) > 1 ? void() : std::abort();
}
BENCHMARK(folded);

struct Large {
  char bytes[4 << 20];
};

/// The test makes the stack too small for a copy.
void large_array(State& state) {
  static Large large;
  const Large& constant = large;
  for (auto _ : state) {
    benchmark::DoNotOptimize(large);
    benchmark::DoNotOptimize(large.bytes);
    benchmark::DoNotOptimize(constant);
  }
}
BENCHMARK(large_array);

template <class Number>
bool survives(Number given) {
  Number value = given / 3;
  benchmark::DoNotOptimize(value);
  benchmark::DoNotOptimize(given / 3);
  return value == given / 3;
}

void values_survive(State& state) {
  for (auto _ : state) {
    if (!survives(1.0L) || !survives(1.0) || !survives(1.0F) || !survives(100)) std::abort();
  }
}
BENCHMARK(values_survive)->Iterations(100);

void one_item(State& state) {
  for (auto _ : state) state.SetIterationTime(1e-3);
  state.SetItemsProcessed(state.iterations());
  state.counters["sum"] = 3;
  state.counters["mean"] = Counter(3, Counter::kAvgThreads);
  state.counters["each"] =
      Counter(2.0 * static_cast<double>(state.iterations()), Counter::kAvgIterations);
  state.counters["seconds"] =
      Counter(static_cast<double>(state.iterations()), Counter::kIsRate | Counter::kInvert);
  state.counters["total"] = Counter(1, Counter::kIsIterationInvariant);
  state.counters["iterations"] = 5;
  state.SetLabel("a label");
}
BENCHMARK(one_item)->UseManualTime()->Iterations(100)->Threads(1)->Threads(10);

void sleepers(State& state) {
  for (auto _ : state) std::this_thread::sleep_for(2ms);
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(sleepers)->UseRealTime()->Iterations(20)->Threads(10);

/// The consumer's first iteration needs the producer's last.
void handover(State& state) {
  static std::atomic<int64_t> produced{0};
  for (auto _ : state) {
    if (state.thread_index() == 0) ++produced;
    while (state.thread_index() == 1 && produced < state.max_iterations) std::this_thread::yield();
  }
}
BENCHMARK(handover)->Iterations(1000)->Threads(2);

/// Thread N touches N + 1 new pages in each iteration, and one more while it is paused.
void faulting(benchmark::State& state) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const auto touch = [page](int pages) {
    for (; pages > 0; --pages) {
      void* memory = mmap(nullptr, page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      *static_cast<volatile char*>(memory) = 1;
      munmap(memory, page);
    }
  };
  for (auto _ : state) {
    touch(state.thread_index() + 1);
    const benchmark::ScopedPauseTiming paused(state);
    touch(1);
  }
}
BENCHMARK(faulting)->Iterations(400)->Threads(3);

struct OwnThreads : benchmark::ThreadRunnerBase {
  void RunThreads(const std::function<void(int)>& body) override {
    std::thread first(body, 0);
    std::thread(body, 1).join();
    first.join();
  }
};
BENCHMARK(range_for)->Name("own_threads")->Iterations(500)->Threads(2)->ThreadRunner([](int) {
  return std::make_unique<OwnThreads>();
});

void timed_afterwards(State& state) {
  for (auto _ : state) work(20);
  state.SetIterationTime(2e-6 * static_cast<double>(state.iterations()));
}
BENCHMARK(timed_afterwards)->UseManualTime()->Iterations(50);

void square(State& state) {
  const auto size = static_cast<double>(state.range(0));
  for (auto _ : state) state.SetIterationTime(3e-9 * size * size);
  state.SetComplexityN(state.range(0));
}
BENCHMARK(square)->UseManualTime()->Iterations(10)->Range(8, 512)->Complexity();

void repeated(State& state) {
  static int calls = 0;
  ++calls;
  for (auto _ : state) state.SetIterationTime(1e-6 * calls);
}
BENCHMARK(repeated)
    ->UseManualTime()
    ->Iterations(10)
    ->Repetitions(3)
    ->Unit(benchmark::kMicrosecond)
    ->ComputeStatistics("max", [](const std::vector<double>& values) {
      return *std::max_element(values.begin(), values.end());
    });

int open_setups = 0;
void between_steps(State& state) {
  for (auto _ : state) work(20);
  state.counters["open"] = Counter(open_setups, Counter::kAvgThreads);
}
BENCHMARK(between_steps)
    ->Threads(2)
    ->Iterations(10)
    ->Repetitions(2)
    ->Setup([](const State&) { ++open_setups; })
    ->Teardown([](const State&) { --open_setups; });

void not_a_number(State& state) {
  for (auto _ : state) work(20);
  state.counters["nan"] = NAN;
}
BENCHMARK(not_a_number)->Iterations(10);

void allocating(State& state) {
  for (auto _ : state) {
    const auto number = std::make_unique<int>();
    benchmark::DoNotOptimize(*number);
  }
}
BENCHMARK(allocating)->Iterations(1000);

enum Mishap { error_before, error_within, message, early_break, no_loop, throwing, crash, no_time };

/// Only its last thread has it.
void mishap(State& state) {
  const auto has = [&](Mishap which) {
    return state.range(0) == which && state.thread_index() == state.threads() - 1;
  };
  if (has(error_before)) state.SkipWithError("no device");
  if (has(message)) return state.SkipWithMessage("not today");
  if (has(no_loop)) return;
  for (auto _ : state) {
    if (has(error_within)) state.SkipWithError("wrong sum");
    if (has(error_within) || has(early_break)) break;
    if (has(throwing)) throw std::runtime_error("out of cheese");
    if (has(crash)) std::abort();
  }
}
BENCHMARK(mishap)->DenseRange(error_before, crash)->Iterations(100)->Threads(1)->Threads(3);
BENCHMARK(mishap)->Arg(no_time)->UseManualTime();

struct Memory : benchmark::MemoryManager {
  // As a suite for 1.7 spells them.
  void Start() BENCHMARK_OVERRIDE { most = 64; }
  void Stop(Result* result) BENCHMARK_OVERRIDE {
    result->num_allocs = 48;
    result->max_bytes_used = most;
  }
  int64_t most = 0;
};

struct Profiler : benchmark::ProfilerManager {
  void AfterSetupStart() override { std::fputs("profiler on\n", stderr); }
  void BeforeTeardownStop() override { std::fputs("profiler off\n", stderr); }
};

struct Collector : benchmark::ConsoleReporter {
  Collector() : ConsoleReporter(OO_None) {}
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      std::fprintf(stderr, "collected %s %g\n", run.benchmark_name().c_str(),
                   run.GetAdjustedRealTime());
    }
    ConsoleReporter::ReportRuns(runs);
  }
};

auto announce(const char* when) {
  return [when](const std::string& name, int64_t iterations) {
    std::fprintf(stderr, "%s %s %s\n", when, name.c_str(), std::to_string(iterations).c_str());
  };
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const std::set<std::string> words(argv + 1, argv + argc);
  const auto has = [&](const char* word) { return words.count(word) > 0; };
  Memory memory;
  Profiler profiler;
  Collector collector;
  benchmark::JSONReporter json;
  benchmark::ConsoleReporter console;
  if (has("managers")) {
    benchmark::RegisterMemoryManager(&memory);
    benchmark::RegisterProfilerManager(&profiler);
  }
  if (has("hooks")) {
    benchmark::BeforeLoop(announce("before"));
    benchmark::AfterLoop(announce("after"));
  }
  if (has("no_threads")) benchmark::RegisterBenchmark("idle", range_for)->Threads(0);
  if (has("endless")) benchmark::RegisterBenchmark("vast", range_for)->DenseRange(0, INT64_MAX);
  benchmark::AddCustomContext("cpus", std::to_string(benchmark::CPUInfo::Get().num_cpus));
  benchmark::BenchmarkReporter* display = has("console") ? &console : nullptr;
  benchmark::RunSpecifiedBenchmarks(has("reporters") ? &collector : display,
                                    has("reporters") ? &json : nullptr);
  benchmark::Shutdown();
}
