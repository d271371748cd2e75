// A Google Benchmark suite for test_watch.py. The words on the command line choose what main() does
// around the cases. Each process notes what it does in the file "log".

#include <benchmark/benchmark.h>
#include <mpi.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <list>
#include <thread>

namespace {

using benchmark::State;

void log(const std::string& what) { std::ofstream("log", std::ios::app) << what << '\n'; }

void work(int64_t steps) {
  uint64_t value = 1;
  for (; steps > 0; --steps) {
    value *= 0x9e3779b97f4a7c15;
    __asm__ volatile("" : "+r"(value));
  }
}

/// Its times are its own, so that its figure is the same on any machine.
void steady(State& state) {
  for (auto _ : state) state.SetIterationTime(10e-6);
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(steady)->UseManualTime();

/// 120 ns, and 25 ms more in each 200,000th call.
void flushes(State& state) {
  int64_t calls = 0;
  for (auto _ : state) state.SetIterationTime(120e-9 + (++calls % 200'000 == 0 ? 25e-3 : 0));
}
BENCHMARK(flushes)->UseManualTime();

/// Half of its work is in one call of 20,000.
void bursts(State& state) {
  int64_t calls = 0;
  for (auto _ : state) work(++calls % 20'000 == 0 ? 20'000 * 500 : 500);
}
BENCHMARK(bursts);

/// Each process is slower than the one before it.
void by_process(State& state) {
  static const auto earlier = [] {
    log("by_process");
    return static_cast<double>(std::ifstream("log", std::ios::ate).tellg());
  }();
  for (auto _ : state) state.SetIterationTime(10e-6 + earlier * 2e-9);
  state.SetItemsProcessed(state.iterations());
  state.counters["each"] = {static_cast<double>(state.iterations()),
                            benchmark::Counter::kIsRate | benchmark::Counter::kInvert};
}
BENCHMARK(by_process)->UseManualTime();

bool is_filled = false;
void fills(State& state) {
  for (auto _ : state) is_filled = true;
}
BENCHMARK(fills)->Iterations(1);

void needs_filling(State& state) {
  if (!is_filled) state.SkipWithError("not filled");
  steady(state);
}
BENCHMARK(needs_filling)->UseManualTime();

/// The file can be removed only once.
void only_once(State& state) {
  static const bool had_ticket = unlink("ticket") == 0;
  if (!had_ticket) std::abort();
  steady(state);
}
BENCHMARK(only_once)->UseManualTime();

void spoils_heap(State& state) {
  static std::list<std::vector<char>> kept;
  for (auto _ : state) {
    std::vector<char> large(16 << 20);
    benchmark::DoNotOptimize(large.data());
    kept.resize(200'000, std::vector<char>(40));
    kept.remove_if([odd = false](const auto&) mutable { return odd = !odd; });
  }
}
BENCHMARK(spoils_heap)->Iterations(1);

void uses_heap(State& state) {
  const std::list<int> nodes(20'000);
  const int* last = &nodes.front();
  for (const int& node : nodes) {
    state.counters["gaps"] += std::abs(&node - std::exchange(last, &node)) > 8 ? 1 : 0;
  }
  for (auto _ : state) {
    const std::vector<std::vector<char>> blocks(40, std::vector<char>(100'000));
    benchmark::DoNotOptimize(blocks.data());
  }
}
BENCHMARK(uses_heap)->Iterations(200);

void meets(State& state) {
  static std::atomic<int64_t> arrived{0};
  const int64_t all = (arrived++ / state.threads() + 1) * state.threads();
  while (arrived < all) std::this_thread::yield();
  for (auto _ : state) work(10);
}
BENCHMARK(meets)->Threads(2)->Iterations(100);

void endless(State& state) {
  log("endless");
  for (auto _ : state) state.range(0) == 0 ? work(1000) : static_cast<void>(pause());
}
BENCHMARK(endless)->Arg(0)->Arg(1)->Iterations(1'000'000'000'000);

void collective(State& state) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  log(std::to_string(rank) + " " + std::to_string(state.max_iterations));
  usleep(20'000 * static_cast<unsigned>(rank));
  for (auto _ : state) {
    const double start = MPI_Wtime();
    work(100'000 << rank);
    double slowest = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &slowest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    state.SetIterationTime(slowest);
  }
}
BENCHMARK(collective)->UseManualTime();

struct Memory : benchmark::MemoryManager {
  void Start() override {}
  void Stop(Result& result) override { result.num_allocs = 64; }
};

}  // namespace

int main(int argc, char** argv) {
  const std::set<std::string> words(argv + 1, argv + argc);
  const auto has = [&](const char* word) { return words.count(word) > 0; };
  if (has("mpi_first")) MPI_Init(&argc, &argv);
  benchmark::Initialize(&argc, argv);
  if (has("mpi_later")) MPI_Init(&argc, &argv);

  if (has("logs")) log("before the run");
  if (has("header")) std::ofstream("log") << "header\n";
  std::string folder = "scratch-XXXXXX";
  if (has("folder") && mkdtemp(folder.data()) == nullptr) return 9;
  std::ofstream file;
  if (has("writes")) file.open("own.txt"), file << "before" << std::flush;
  if (has("slow_start")) std::this_thread::sleep_for(std::chrono::milliseconds{500});
  if (has("fickle"))
    benchmark::RegisterBenchmark(std::to_string(getpid()), steady)->UseManualTime();
  Memory memory;
  if (has("manager")) benchmark::RegisterMemoryManager(&memory);

  benchmark::RunSpecifiedBenchmarks();
  if (has("logs")) log("after the run");
  rmdir(folder.c_str());
  file << " and after";
  if (has("mpi_first") || has("mpi_later")) MPI_Finalize();
}
