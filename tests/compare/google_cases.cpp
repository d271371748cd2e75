// A suite for test_compare.py, built against Google Benchmark and against Weir. The variable CHANGE
// says what the build is to do differently, so that one program can stand for both sides.

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include <benchmark/benchmark.h>

namespace {

bool has(const char* change) {
  const char* changes = std::getenv("CHANGE");
  return changes != nullptr && std::strstr(changes, change) != nullptr;
}

[[gnu::noinline]] void work(int steps) {
  std::uint64_t value = 1;
  for (int step = 0; step < steps; ++step) {
    value = value * 6364136223846793005U + 1;
    asm volatile("" : "+r"(value));
  }
}

void steady(benchmark::State& state, int percent) {
  for (auto _ : state) work(20 * percent);
}

void plain(benchmark::State& state) {
  if (has("crash")) std::raise(SIGSEGV);
  if (has("hang")) pause();
  if (has("quit")) std::exit(0);
  if (has("error")) return state.SkipWithError("no such device");
  steady(state, has("more") ? 118 : has("triple") ? 300 : 100);
}

/// Something in every thousandth iteration: less often than a short repetition would show.
void seldom(benchmark::State& state) {
  const bool sleeps = has("sleep");
  const bool flushes = has("flush");
  int count = 0;
  for (auto _ : state) {
    work(2000);
    if (++count % 1000 != 0) continue;
    if (sleeps) usleep(3000);
    if (flushes) work(2'000'000);
  }
}

/// A sleep 100 ms into the loop, and as often from then on.
void periodic(benchmark::State& state) {
  using namespace std::chrono;
  const bool sleeps = has("sleep");
  auto due = steady_clock::now() + 100ms;
  for (auto _ : state) {
    work(2000);
    if (steady_clock::now() < due) continue;
    if (sleeps) std::this_thread::sleep_for(100ms);
    due = steady_clock::now() + 100ms;
  }
}

void counting(benchmark::State& state) {
  for (auto _ : state) work(2000);
  state.counters["misses"] = has("more") ? 3 : 2;
}

/// The thread that the library times only waits.
void delegating(benchmark::State& state) {
  const int steps = has("more") ? 2'000'000 : 500'000;
  for (auto _ : state) std::thread(work, steps).join();
}

/// Only one process at a time can run it.
void exclusive(benchmark::State& state) {
  static const bool has_lock = flock(open("lock", O_RDWR | O_CREAT, 0600), LOCK_EX | LOCK_NB) == 0;
  if (!has_lock) return state.SkipWithError("the lock is taken");
  plain(state);
}

void lazy(benchmark::State& state) {
  static bool is_ready = false;
  const int steps = has("triple") ? 6000 : 2000;
  for (auto _ : state) {
    work(is_ready ? steps : 20'000'000);
    is_ready = true;
  }
}

void manual(benchmark::State& state) {
  const double seconds = has("more") ? 0.00125 : 0.001;
  for (auto _ : state) state.SetIterationTime(seconds);
}

}  // namespace

int main(int argc, char** argv) {
  const bool is_allowed = argc == 2 && std::strcmp(argv[1], "--more") == 0;
  if (argc > 1 && !is_allowed) return 64;
  std::printf("loading, as process %d\nready... ", getpid());

  using benchmark::RegisterBenchmark;
  RegisterBenchmark("plain", plain);
  RegisterBenchmark("plain/other", steady, 100);
  RegisterBenchmark("seldom", seldom);
  RegisterBenchmark("delegating", delegating);
  RegisterBenchmark("manual", manual)->UseManualTime();
  RegisterBenchmark("team", plain)->Threads(2);
  if (has("crew")) RegisterBenchmark("crew", manual)->UseManualTime()->Threads(2);
  RegisterBenchmark("odd/f<a[2]>(b*, c|d){1}+?.^$\\", plain);
  RegisterBenchmark("odd/twin", steady, 100);
  RegisterBenchmark("odd/twin", plain);
  RegisterBenchmark("odd/lazy", lazy);
  RegisterBenchmark("odd/counted", plain)->Iterations(500);
  RegisterBenchmark("odd/timed", plain)->MinTime(0.002);
  RegisterBenchmark("odd/summed", plain)->Repetitions(5)->ReportAggregatesOnly();
  RegisterBenchmark(has("rename") ? "named/after" : "named/before", steady, 100);
  if (has("rare")) RegisterBenchmark("periodic", periodic);
  if (has("count")) RegisterBenchmark("counting", counting);
  if (has("fresh")) RegisterBenchmark("fresh", plain);
  if (has("latin")) RegisterBenchmark("caf\xe9", plain);
  if (has("lock")) RegisterBenchmark("exclusive", exclusive);
  if (is_allowed) RegisterBenchmark("on_request", steady, 100);

  argc = 1;
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  std::puts("done");
}
