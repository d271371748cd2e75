// Every way to register a case. test_google_front.py builds this against Google Benchmark too, and
// compares the names. It includes nothing else, as many suites do.

#include <benchmark/benchmark.h>

namespace {

void plain(benchmark::State& state) {
  for (auto _ : state) benchmark::DoNotOptimize(std::max<int64_t>(state.threads(), 1));
  state.SetComplexityN(1 + state.threads());
}

void manual(benchmark::State& state) {
  while (state.KeepRunning()) state.SetIterationTime(1e-3);
}

template <class... Types>
void typed(benchmark::State& state) {
  plain(state);
}

template <class... Types>
void given(benchmark::State& state, int number, const std::string& text) {
  plain(state);
  state.SetLabel(text + std::to_string(number));
}

void add_pairs(benchmark::internal::Benchmark* family) { family->Args({3, 4})->ArgPair(5, 6); }

struct Table : benchmark::Fixture {
  using Fixture::SetUp;
  void SetUp(const benchmark::State& state) override { rows = {state.threads()}; }
  std::set<int> rows;
};

template <class... Types>
struct Typed : benchmark::Fixture {};

#define A_TYPE int

BENCHMARK(plain);
BENCHMARK(plain)->Name("renamed")->Arg(1)->Arg(-2);
BENCHMARK(plain)->Name("DISABLED_plain");
BENCHMARK(plain)->Range(8, 8 << 10)->Range(0, 0)->Range(0, 1)->Range(1, 2)->Range(-1, 0);
BENCHMARK(plain)->RangeMultiplier(3)->Range(-100, 100)->Range(-9, -1)->Range(-5, 0)->Range(10, 26);
BENCHMARK(plain)->RangeMultiplier(1 << 20)->Range(1, std::numeric_limits<int64_t>::max());
BENCHMARK(plain)->DenseRange(-2, 7, 4)->DenseRange(1, 3)->ArgName("n");
BENCHMARK(plain)->Ranges({{1, 64}, {2, 9}})->RangePair(0, 1, 7, 8)->ArgNames({"", "depth"});
BENCHMARK(plain)->ArgsProduct({benchmark::CreateRange(4, 17, 2),
                               {7},
                               benchmark::CreateDenseRange(1, 4, 2)});
BENCHMARK(plain)->Apply(add_pairs)->Unit(benchmark::kMicrosecond)->Complexity();
BENCHMARK(plain)->Arg(1)->Arg(2)->Threads(1)->ThreadRange(2, 5)->DenseThreadRange(1, 6, 2);
BENCHMARK(plain)->ThreadPerCpu()->UseRealTime()->MeasureProcessCPUTime();
BENCHMARK(plain)->MinTime(0.0126)->MinWarmUpTime(0.002)->Repetitions(2)->MeasureProcessCPUTime();
BENCHMARK(manual)->Iterations(3)->Repetitions(2)->UseManualTime()->Threads(2);

BENCHMARK(typed<int, char>);
BENCHMARK_TEMPLATE(typed, std::map<int, A_TYPE>, char)->Arg(1);
BENCHMARK_TEMPLATE1(typed, A_TYPE);
BENCHMARK_TEMPLATE2(typed, int, std::vector<int>);
BENCHMARK_CAPTURE(given, seven, 7, std::string("rows:"));
BENCHMARK_WITH_ARG(plain, 11);
BENCHMARK_WITH_ARG2(plain, 12, 13);
BENCHMARK_RANGE(plain, 14, 15);

BENCHMARK_F(Table, At)(benchmark::State& state) {
  if (rows.size() != 1) state.SkipWithError("SetUp() has not run");
  plain(state);
}
BENCHMARK_DEFINE_F(Table, Later)(benchmark::State& state) { plain(state); }
BENCHMARK_REGISTER_F(Table, Later)->Arg(2);
BENCHMARK_TEMPLATE_F(Typed, Many, A_TYPE, char, long)(benchmark::State& state) { plain(state); }
BENCHMARK_TEMPLATE1_F(Typed, One, int)(benchmark::State& state) { plain(state); }
BENCHMARK_TEMPLATE2_F(Typed, Two, int, char)(benchmark::State& state) { plain(state); }
BENCHMARK_TEMPLATE_DEFINE_F(Typed, Later, int, char)(benchmark::State& state) { plain(state); }
BENCHMARK_REGISTER_F(Typed, Later);
BENCHMARK_TEMPLATE2_DEFINE_F(Typed, Pair, int, char)(benchmark::State& state) { plain(state); }
BENCHMARK_REGISTER_F(Typed, Pair);

BENCHMARK_UNUSED const auto* const by_function = benchmark::RegisterBenchmark("function", plain);
BENCHMARK_UNUSED const auto* const by_lambda =
    benchmark::RegisterBenchmark("lambda", [calls = 0](benchmark::State& state) mutable {
      benchmark::DoNotOptimize(++calls);
      plain(state);
    });
BENCHMARK_UNUSED const auto* const with_arguments =
    benchmark::RegisterBenchmark("arguments", given<>, 8, "rows:") -> Arg(3);
BENCHMARK_UNUSED const auto* const by_hand = benchmark::internal::RegisterBenchmarkInternal(
#ifdef BENCHMARK_TEMPLATE_METHOD_F
    std::make_unique<benchmark::internal::FunctionBenchmark>("by_hand", plain));
#else
    new benchmark::internal::FunctionBenchmark("by_hand", plain));
#endif

// Debian 12's Google Benchmark is older than these.
#ifdef BENCHMARK_TEMPLATE_METHOD_F
template <class Type>
struct Newer : benchmark::Fixture {};
BENCHMARK_TEMPLATE_METHOD_F(Newer, Method)(benchmark::State& state) { plain(state); }
BENCHMARK_TEMPLATE_INSTANTIATE_F(Newer, Method, int)->Arg(1);
BENCHMARK_TEMPLATE_INSTANTIATE_F(Newer, Method, std::pair<int, char>);
BENCHMARK_TEMPLATE1_CAPTURE(given, int, Newer, 1, "");
BENCHMARK_TEMPLATE2_CAPTURE(given, int, char, Newer, 2, "");
#endif

}  // namespace
