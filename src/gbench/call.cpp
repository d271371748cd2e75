// A call, and benchmark::State, which is one thread's view of it.

#include "gbench/call.hpp"

#include <cmath>

#include <fmt/format.h>

#include "micro/kind/keys.hpp"

namespace weir::gbench {

void FunctionCall::run(const std::function<void()>& threads) {
  const auto take = [this](const std::unique_ptr<Family::Step>& step) {
    if (step) attempt([&] { step->call(benchmark::State(*this, nullptr, 0)); });
  };
  take(instance.family().setup);
  if (went_wrong()) return;
  attempt(threads);
  take(instance.family().teardown);
}

void FunctionCall::run_thread(BatchLoop& loop, int index) noexcept {
  benchmark::State state(*this, &loop, index);
  attempt([&] { instance.function->Run(state); });

  const std::scoped_lock lock(mutex_);
  totals_.iterations += state.iterations();
  totals_.complexity_n += state.complexity_length_n();
  for (const auto& [name, counter] : state.counters) {
    const auto [sum, is_first] = totals_.counters.try_emplace(name, counter);
    if (!is_first) sum->second.value += counter.value;
  }
}

void FunctionCall::attempt(const std::function<void()>& step) noexcept {
  try {
    step();
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!totals_.exception) totals_.exception = std::current_exception();
  }
}

void FunctionCall::add_counts(Metrics counts) {
  const std::scoped_lock lock(mutex_);
  totals_.counts.push_back(std::move(counts));
}

void FunctionCall::set_label(const std::string& label) {
  const std::scoped_lock lock(mutex_);
  totals_.label = label;
}

void FunctionCall::skip(benchmark::internal::Skipped how, const std::string& message) {
  const std::scoped_lock lock(mutex_);
  if (how <= totals_.skipped) return;
  totals_.skipped = how;
  totals_.skip_message = message;
}

}  // namespace weir::gbench

namespace benchmark {
namespace {

using weir::micro::micro_kind;

int64_t count_of(const UserCounters& counters, const std::string& name) {
  const auto found = counters.find(name);
  return found == counters.end() ? 0 : static_cast<int64_t>(found->second.value);
}

}  // namespace

State::State(weir::gbench::FunctionCall& call, weir::gbench::BatchLoop* loop, int index)
    : max_iterations(static_cast<IterationCount>(call.iterations)),
      arguments_(call.instance.arguments.data()),
      argument_count_(call.instance.arguments.size()),
      threads_(call.instance.threads),
      thread_index_(index),
      call_(call),
      loop_(loop) {}

State::~State() = default;

IterationCount State::take_batch(IterationCount extra) {
  if (finished_) return 0;
  if (skipped()) {
    finished_ = true;
    loop_->abandon();
    return 0;
  }
  // A pause lasts from one sample into the next, but one from before the loop means nothing.
  const bool stays_paused = paused_ = paused_ && started_;
  started_ = true;
  const std::uint64_t count = loop_->next(static_cast<std::uint64_t>(extra));
  if (stays_paused) loop_->stopwatch.pause();
  finished_ = count == 0;
  return static_cast<IterationCount>(count);
}

IterationCount State::next_batch() {
  const IterationCount count = take_batch(0);
  granted_to_iterator_ += count;
  if (count == 0) granted_ += std::exchange(granted_to_iterator_, 0);
  return count;
}

bool State::refill() {
  const IterationCount extra = -left_;
  left_ = take_batch(extra);
  granted_ += extra + left_;
  return left_ > 0;
}

void State::PauseTiming() {
  paused_ = true;
  loop_->stopwatch.pause();
}

void State::ResumeTiming() {
  paused_ = false;
  loop_->stopwatch.resume();
}

void State::SetIterationTime(double seconds) {
  if (std::isfinite(seconds) && seconds >= 0) return loop_->add_manual_time(weir::Seconds{seconds});
  SkipWithError(
      fmt::format("SetIterationTime() was given {}, which is no length of time.", seconds));
}

void State::SkipWithMessage(const std::string& message) {
  skip(internal::SkippedWithMessage, message);
}

void State::SkipWithError(const std::string& message) { skip(internal::SkippedWithError, message); }

void State::skip(internal::Skipped how, const std::string& message) {
  skipped_ = how;
  granted_ -= std::exchange(left_, 0);
  call_.skip(how, message);
}

void State::SetItemsProcessed(int64_t items) {
  counters[micro_kind().item_rate.name] = {static_cast<double>(items), Counter::kIsRate};
}

void State::SetBytesProcessed(int64_t bytes) {
  counters[micro_kind().byte_rate.name] = {static_cast<double>(bytes), Counter::kIsRate,
                                           Counter::kIs1024};
}

int64_t State::items_processed() const { return count_of(counters, micro_kind().item_rate.name); }
int64_t State::bytes_processed() const { return count_of(counters, micro_kind().byte_rate.name); }

void State::SetLabel(const std::string& label) { call_.set_label(label); }

std::string State::name() const { return call_.instance.family().described.name; }

}  // namespace benchmark
