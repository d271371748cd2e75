// benchmark::Benchmark: a family's settings, and its registration.

#include "gbench/family.hpp"

#include <algorithm>
#include <mutex>

#include <benchmark/weir/machine.h>
#include <benchmark/weir/program.h>
#include <fmt/format.h>

#include "gbench/program.hpp"
#include "gbench/threads.hpp"
#include "micro/session/google_row.hpp"

namespace weir::gbench {

std::vector<std::unique_ptr<benchmark::Benchmark>>& registered() {
  static std::vector<std::unique_ptr<benchmark::Benchmark>> families;
  return families;
}

namespace {

using Values = std::vector<std::int64_t>;

constexpr std::uint64_t most_argument_sets = 1'000'000;
constexpr int most_threads = 65'536;

void require(bool holds, std::string_view family, std::string_view rule) {
  if (!holds) exit_with(InputError(fmt::format("{}: {}", family, rule)));
}

void require_few(std::uint64_t count, std::string_view family) {
  require(count <= most_argument_sets, family, "it has over a million sets of arguments");
}

Values sparse_range(std::string_view family, std::int64_t low, std::int64_t high, int multiplier) {
  require(multiplier >= 2, family, "a range's multiplier must be at least 2");
  Values values{0};
  std::int64_t power = 1;
  do {
    values.insert(values.end(), {-power, power});
  } while (!__builtin_mul_overflow(power, multiplier, &power));
  std::erase_if(values, [&](std::int64_t value) { return value <= low || value >= high; });
  values.push_back(low);
  std::ranges::sort(values);
  if (high != low) values.push_back(high);
  return values;
}

Values dense_range(std::string_view family, std::int64_t low, std::int64_t high, int step) {
  require(step >= 1, family, "a dense range's step must be at least 1");
  require(low <= high, family, "a dense range must not end below its start");
  Values values;
  std::int64_t value = low;
  do {
    values.push_back(value);
    require_few(values.size(), family);
  } while (!__builtin_add_overflow(value, step, &value) && value <= high);
  return values;
}

/// Google Benchmark takes 0 for "not set".
template <class Stored, class Given>
std::optional<Stored> unless_zero(Given value, std::string_view family, std::string_view setting) {
  require(value >= 0, family, fmt::format("{}() must not be negative", setting));
  return value == 0 ? std::nullopt : std::optional{static_cast<Stored>(value)};
}

}  // namespace
}  // namespace weir::gbench

namespace benchmark {

using namespace weir::gbench;

Values CreateRange(int64_t low, int64_t high, int multiplier) {
  return sparse_range("CreateRange", low, high, multiplier);
}

Values CreateDenseRange(int64_t low, int64_t high, int step) {
  return dense_range("CreateDenseRange", low, high, step);
}

Benchmark::Benchmark(const char* name) : Benchmark(std::string{name}) {}
Benchmark::Benchmark(const std::string& name) : weir_family_(new Family{{.name = name}}) {
  for (const weir::micro::UsualStatistic& usual : weir::micro::usual_statistics()) {
    weir_family_->statistics.emplace_back(usual.name, usual.compute,
                                          usual.is_percentage ? kPercentage : kTime);
  }
}
Benchmark::~Benchmark() { delete weir_family_; }

void Benchmark::SetName(const char* name) { Name(name); }
void Benchmark::SetName(const std::string& name) { Name(name); }
const char* Benchmark::GetName() const { return weir_family_->described.name.c_str(); }

Benchmark* Benchmark::Name(const std::string& name) {
  weir_family_->described.name = name;
  return this;
}

Benchmark* Benchmark::Unit(TimeUnit unit) {
  weir_family_->described.time_unit = to_weir(unit);
  return this;
}

TimeUnit Benchmark::GetTimeUnit() const {
  const auto unit = weir_family_->described.time_unit;
  return unit ? to_google(*unit) : GetDefaultTimeUnit();
}

Benchmark* Benchmark::Args(const Values& arguments) {
  weir_family_->argument_sets.push_back(arguments);
  require_few(weir_family_->argument_sets.size(), GetName());
  return this;
}

Benchmark* Benchmark::Arg(int64_t argument) { return Args({argument}); }
Benchmark* Benchmark::ArgPair(int64_t first, int64_t second) { return Args({first, second}); }

Benchmark* Benchmark::ArgsProduct(const std::vector<Values>& choices) {
  std::uint64_t count = 1;
  for (const Values& values : choices) require_few(count *= values.size(), GetName());
  for (std::uint64_t number = 0; number < count; ++number) {
    Values arguments;
    std::uint64_t digits = number;
    for (const Values& values : choices) {
      arguments.push_back(values[digits % values.size()]);
      digits /= values.size();
    }
    Args(arguments);
  }
  return this;
}

Benchmark* Benchmark::DenseRange(int64_t low, int64_t high, int step) {
  return ArgsProduct({dense_range(GetName(), low, high, step)});
}

Benchmark* Benchmark::Ranges(const std::vector<std::pair<int64_t, int64_t>>& ranges) {
  std::vector<Values> choices;
  choices.reserve(ranges.size());
  for (const auto& [low, high] : ranges) {
    choices.push_back(sparse_range(GetName(), low, high, weir_family_->range_multiplier));
  }
  return ArgsProduct(choices);
}

Benchmark* Benchmark::Range(int64_t low, int64_t high) { return Ranges({{low, high}}); }

Benchmark* Benchmark::RangePair(int64_t low, int64_t high, int64_t second_low,
                                int64_t second_high) {
  return Ranges({{low, high}, {second_low, second_high}});
}

Benchmark* Benchmark::RangeMultiplier(int multiplier) {
  weir_family_->range_multiplier = multiplier;
  return this;
}

Benchmark* Benchmark::ArgName(const std::string& name) { return ArgNames({name}); }

Benchmark* Benchmark::ArgNames(const std::vector<std::string>& names) {
  weir_family_->argument_names = names;
  return this;
}

const char* Benchmark::GetArgName(int index) const {
  const std::vector<std::string>& names = weir_family_->argument_names;
  require(index >= 0 && index < std::ssize(names), GetName(), "that argument has no name");
  return names[static_cast<std::size_t>(index)].c_str();
}

int Benchmark::ArgsCnt() const {
  const Family& family = *weir_family_;
  if (!family.argument_sets.empty()) return static_cast<int>(family.argument_sets[0].size());
  return family.argument_names.empty() ? -1 : static_cast<int>(family.argument_names.size());
}

Benchmark* Benchmark::Apply(void (*configure)(Benchmark*)) {
  configure(this);
  return this;
}

Benchmark* Benchmark::Setup(void (*step)(const State&)) {
  return set_step(false, step != nullptr ? StepCallback::of(step) : nullptr);
}

Benchmark* Benchmark::Teardown(void (*step)(const State&)) {
  return set_step(true, step != nullptr ? StepCallback::of(step) : nullptr);
}

Benchmark* Benchmark::set_step(bool after, StepCallback* step) {
  (after ? weir_family_->teardown : weir_family_->setup).reset(step);
  return this;
}

Benchmark* Benchmark::MinTime(double seconds) {
  weir_family_->described.min_time = unless_zero<weir::Seconds>(seconds, GetName(), "MinTime");
  return this;
}

Benchmark* Benchmark::MinWarmUpTime(double seconds) {
  weir_family_->described.warmup = unless_zero<weir::Seconds>(seconds, GetName(), "MinWarmUpTime");
  return this;
}

Benchmark* Benchmark::Iterations(IterationCount count) {
  weir_family_->described.iterations = unless_zero<std::uint64_t>(count, GetName(), "Iterations");
  return this;
}

Benchmark* Benchmark::Repetitions(int count) {
  weir_family_->described.repetitions = unless_zero<std::uint64_t>(count, GetName(), "Repetitions");
  return this;
}

Benchmark* Benchmark::ReportAggregatesOnly(bool only) {
  weir_family_->described.report_aggregates_only = only;
  return DisplayAggregatesOnly(only);
}

Benchmark* Benchmark::DisplayAggregatesOnly(bool only) {
  weir::micro::Case& described = weir_family_->described;
  described.display_aggregates_only = only;
  // Once a family has either setting, neither flag applies to it.
  described.report_aggregates_only = described.report_aggregates_only.value_or(false);
  return this;
}

Benchmark* Benchmark::ComputeStatistics(const std::string& name, StatisticsFunc* compute,
                                        StatisticUnit unit) {
  weir_family_->described.statistics.push_back({name, compute, unit == kPercentage});
  weir_family_->statistics.emplace_back(name, compute, unit);
  return this;
}

Benchmark* Benchmark::Complexity(BigO curve) {
  weir_family_->complexity = curve;
  return this;
}

Benchmark* Benchmark::Complexity(BigOFunc* curve) {
  weir_family_->complexity_curve = curve;
  return Complexity(oLambda);
}

Benchmark* Benchmark::UseRealTime() {
  weir_family_->uses_real_time = true;
  return this;
}

Benchmark* Benchmark::UseManualTime() {
  weir_family_->described.timing.manual = true;
  return this;
}

Benchmark* Benchmark::MeasureProcessCPUTime() {
  weir_family_->described.timing.process_cpu = true;
  return this;
}

Benchmark* Benchmark::Threads(int count) {
  require(count >= 1 && count <= most_threads, GetName(),
          fmt::format("it asks for {} threads; give 1 to {}", count, most_threads));
  weir_family_->thread_counts.push_back(count);
  return this;
}

Benchmark* Benchmark::ThreadRange(int fewest, int most) {
  for (const int64_t count : sparse_range(GetName(), fewest, most, 2)) {
    Threads(static_cast<int>(count));
  }
  return this;
}

Benchmark* Benchmark::DenseThreadRange(int fewest, int most, int step) {
  for (const int64_t count : dense_range(GetName(), std::min(fewest, most), most, step)) {
    if (count < most) Threads(static_cast<int>(count));
  }
  return Threads(most);
}

Benchmark* Benchmark::ThreadPerCpu() { return Threads(weir::gbench::usable_cores()); }

Benchmark* Benchmark::set_runner(RunnerCallback* runner) {
  weir_family_->thread_runner.reset(runner);
  return this;
}

Fixture::Fixture() : Benchmark("") {}

void Fixture::Run(State& state) {
  SetUp(state);
  BenchmarkCase(state);
  TearDown(state);
}

void Fixture::SetUp(const State& /*state*/) {}
void Fixture::SetUp(State& state) { SetUp(std::as_const(state)); }
void Fixture::TearDown(const State& /*state*/) {}
void Fixture::TearDown(State& state) { TearDown(std::as_const(state)); }

namespace internal {

FunctionBenchmark::FunctionBenchmark(const std::string& name, Function* function)
    : Benchmark(name), function_(function) {}

void FunctionBenchmark::Run(State& state) { function_(state); }

Benchmark* RegisterBenchmarkInternal(Benchmark* family) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return registered().emplace_back(family).get();
}

Benchmark* register_function(const char* name, Function* function) {
  return RegisterBenchmark(name, function);
}

}  // namespace internal

Benchmark* RegisterBenchmark(const std::string& name, internal::Function* function) {
  return internal::RegisterBenchmarkInternal(new internal::FunctionBenchmark(name, function));
}

void ClearRegisteredBenchmarks() { registered().clear(); }

}  // namespace benchmark
