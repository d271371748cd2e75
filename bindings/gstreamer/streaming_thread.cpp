#include "streaming_thread.hpp"

#include <algorithm>

#include "host/proc.hpp"
#include "pipeline/recording.hpp"

namespace weir::gstreamer {
namespace {

/// A thread can hardly sleep for less, so a shorter span is taken for CPU time. Asking the kernel
/// costs up to a microsecond.
constexpr Seconds shortest_sleep{50e-6};
/// What a wait in a queue costs, if it was too short to ask.
constexpr Seconds queue_cpu{3e-6};
/// A shorter span will be billed soon enough, by its own thread and more exactly.
constexpr Seconds longest_unbilled{0.005};

struct ThreadList {
  std::mutex mutex;
  std::set<StreamingThread*> threads;
};

/// Never destroyed, since streaming threads may outlive main().
ThreadList& thread_list() {
  static auto* const instance = new ThreadList;
  return *instance;
}

bool is_runnable(host::ThreadId thread) {
  host::ProcFile stat{"/proc/self/task/" + std::to_string(thread.number) + "/stat"};
  const auto status = host::parse_stat(stat.read().value_or(""));
  return status && status->state == 'R';
}

void bill(ElementStage& stage, const ElementTimes& more) {
  if (!stage.state->is_timed) return;
  const std::scoped_lock lock(stage.mutex);
  for (const auto time :
       {&ElementTimes::working, &ElementTimes::starved, &ElementTimes::blocked, &ElementTimes::cpu,
        &ElementTimes::run_queue, &ElementTimes::on_the_clock}) {
    stage.times.*time += more.*time;
  }
}

}  // namespace

StreamingThread::StreamingThread() {
  const host::ThreadTimes times = host::this_thread_times();
  counted_ = {times.cpu, times.run_queue.value_or(Seconds{})};
  const std::scoped_lock lock(thread_list().mutex);
  thread_list().threads.insert(this);
}

StreamingThread::~StreamingThread() {
  const std::scoped_lock lock(thread_list().mutex);
  thread_list().threads.erase(this);
}

void StreamingThread::settle_all() {
  const std::scoped_lock lock(thread_list().mutex);
  for (StreamingThread* stream : thread_list().threads) {
    const std::scoped_lock own_lock(stream->mutex_);
    const Seconds span = stream->clock_.seconds(stream->clock_.now() - stream->since_);
    const bool is_at_rest = stream->calls_.empty() && !stream->outermost_;
    if (span > longest_unbilled && !is_at_rest) stream->settle(false);
  }
}

std::set<int> StreamingThread::threads() {
  const std::scoped_lock lock(thread_list().mutex);
  std::set<int> numbers;
  for (const StreamingThread* stream : thread_list().threads)
    numbers.insert(stream->thread_.number);
  return numbers;
}

StreamingThread::Use StreamingThread::use_of(Seconds span, bool is_in_queue, bool from_within) {
  if (span < shortest_sleep) {
    const Seconds cpu = is_in_queue ? std::min(span, queue_cpu) : span;
    assumed_cpu_ += cpu;
    return {cpu};
  }
  const Seconds cpu = host::cpu_time_of(thread_).value_or(counted_.cpu);
  Use use{std::clamp(cpu - std::exchange(counted_.cpu, cpu) - std::exchange(assumed_cpu_, {}),
                     Seconds{}, span)};
  if (span - use.cpu < shortest_sleep / 2) return {span};
  if (is_asleep_ && !from_within && use.cpu == Seconds{}) return use;
  const auto times = from_within ? host::this_thread_times() : host::times_of(thread_);
  if (!times || !times->run_queue) return use;
  // Reading the CPU clock can end the time slice. That wait is counted now, but is in the next
  // span.
  const Seconds fresh = *times->run_queue - std::exchange(counted_.run_queue, *times->run_queue);
  use.run_queue = std::clamp(fresh + early_wait_, Seconds{}, span - use.cpu);
  early_wait_ = std::min(fresh + early_wait_ - use.run_queue, fresh);
  return use;
}

void StreamingThread::block_callers(Seconds time) {
  for (const PadCall& call : calls_) {
    if (!call.link->caller) continue;
    bill(*call.link->caller,
         call.link->is_pull ? ElementTimes{.starved = time} : ElementTimes{.blocked = time});
  }
}

void StreamingThread::bill_call(Seconds span, const Use& use) {
  PadCall& call = calls_.back();
  ElementStage* const callee = call.link->callee.get();
  if (callee == nullptr) return block_callers(span);
  const Seconds waited = std::min(call.wait, span - use.cpu);
  call.wait -= waited;
  ElementTimes times{.working = span - waited, .starved = waited, .cpu = use.cpu};
  times.run_queue = std::min(use.run_queue, times.working - use.cpu);
  if (call.link->syncing && callee->state->is_playing) times.on_the_clock = waited;
  if (const Seconds asleep = times.working - use.cpu - times.run_queue;
      callee->joins && asleep > Seconds{}) {
    times.working -= asleep;
    block_callers(asleep);
  }
  if (callee->state->is_timed) call.working += times.working;
  bill(*callee, times);
}

void StreamingThread::bill_driver(Seconds span, const Use& use) {
  if (!outermost_->caller) {
    if (outermost_->callee) bill(*outermost_->callee, {.starved = span});
    return;
  }
  ElementStage& driver = *outermost_->caller;
  const bool sleeps_for_input = driver.is_live || driver.is_fed;
  const Seconds working = sleeps_for_input ? use.cpu + use.run_queue : span;
  if (driver.state->is_timed) driver_working_ += working;
  bill(driver,
       {.working = working, .starved = span - working, .cpu = use.cpu, .run_queue = use.run_queue});
}

void StreamingThread::settle(bool from_within) {
  const Instant now = clock_.now();
  Seconds span = std::max(clock_.seconds(now - std::exchange(since_, now)), Seconds{});
  const bool is_in_queue =
      calls_.empty() ? !outermost_ || !outermost_->caller : !calls_.back().link->callee;
  const Use use = use_of(span, is_in_queue, from_within);
  const bool slept_on = is_asleep_ && use.cpu == Seconds{};
  is_asleep_ = !from_within && (slept_on || !is_runnable(thread_));
  // The kernel counts a wait for a core only when it is over, so the rest is left for later.
  if (!from_within && !is_asleep_) {
    since_ = now - clock_.ticks(span - use.cpu - use.run_queue);
    span = use.cpu + use.run_queue;
  }
  if (!calls_.empty()) {
    bill_call(span, use);
  } else if (outermost_) {
    bill_driver(span, use);
  }
}

void StreamingThread::finish_items(ElementStage& stage, std::uint64_t count, Seconds working,
                                   bool is_timed) {
  const std::scoped_lock lock(stage.mutex);
  stage.items += count;
  if (outermost_ && stage.driver != outermost_->driver) {
    stage.has_many_drivers |= !stage.driver.empty();
    if (!stage.has_many_drivers) stage.driver = outermost_->driver;
  }
  if (!is_timed) return;
  const Seconds each = working / static_cast<double>(count);
  stage.item_times.record(static_cast<std::int64_t>(each.count() * 1e9), count);
  if (stage.latest_item_times.size() < pipeline::max_item_times) {
    stage.latest_item_times.push_back(each);
  }
}

void StreamingThread::enter(PadCall call) {
  const std::scoped_lock lock(mutex_);
  settle(true);
  const PadLink& link = *call.link;
  if (calls_.empty() && (call.buffers > 0 || link.is_pull)) {
    // What it did before its first buffer was not seen.
    const bool is_timed = outermost_ && outermost_->caller == link.caller;
    if (outermost_ != call.link) outermost_ = call.link;
    if (link.caller && (!link.is_pull || link.caller->is_sink)) {
      if (!is_timed) link.caller->drives = true;
      finish_items(*link.caller, std::max<std::uint64_t>(call.buffers, 1),
                   std::exchange(driver_working_, {}), is_timed);
    }
  }
  calls_.push_back(std::move(call));
}

const PadCall* StreamingThread::call_on(const GstPad* pad) const {
  return !calls_.empty() && calls_.back().pad == pad ? &calls_.back() : nullptr;
}

void StreamingThread::leave(std::uint64_t pulled) {
  const std::scoped_lock lock(mutex_);
  settle(true);
  const PadCall& call = calls_.back();
  ElementStage* const callee = call.link->callee.get();
  // An element with a thread of its own has finished an item when that leaves it.
  if (callee != nullptr && !callee->drives && call.buffers + pulled > 0) {
    finish_items(*callee, call.buffers + pulled, call.working, true);
  }
  calls_.pop_back();
}

void StreamingThread::rest() {
  const std::scoped_lock lock(mutex_);
  if (!calls_.empty()) return;
  outermost_.reset();
  driver_working_ = {};
}

}  // namespace weir::gstreamer
