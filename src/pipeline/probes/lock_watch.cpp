#include "pipeline/probes/lock_watch.hpp"

#include <fcntl.h>

#include <algorithm>

#include <fmt/format.h>

namespace weir::probes {
namespace {

constexpr std::size_t most_locks = 8;
constexpr std::size_t most_files = 16;
/// A program may wait on a new word for each item, as with futures.
constexpr std::size_t most_words = 32;
/// With fewer sightings, a holder that once lost its core would make a limit of any lock.
constexpr int least_waits = 8;
/// A look costs as much as a reading. After so many calls with no wait, only one in eight looks.
constexpr int eager_calls = 32;
constexpr int calls_for_each_look = 8;

bool is_in_an_item(const WorkerMeter& worker) {
  const Activity activity = worker.current().activity;
  return activity == Activity::working || activity == Activity::device;
}

}  // namespace

bool LockWatch::Word::is_a_lock() const {
  // The workers of one stage may also all wait on one condition, such as a device's answer.
  return waits >= least_waits &&
         (shows_holder() || by_stage.size() > 1 || (waiters.size() > 1 && 2 * contended > waits));
}

LockWatch::Word& LockWatch::word_at(std::uint64_t address) {
  // A condition variable waits on two neighbouring words in turn.
  const auto known =
      std::ranges::find(words_, address / 8, [](auto& one) { return one.address / 8; });
  if (known != words_.end()) return *known;
  if (words_.size() < most_words) return words_.emplace_back(Word{address});
  const auto others = std::span{words_}.subspan(lock_count_);
  return *std::ranges::min_element(others, {}, &Word::waits) = Word{address};
}

const LockWatch::Subject* LockWatch::holder_of(const Word& word, std::span<const Subject> workers) {
  if (!memory_) memory_ = Descriptor{::open("/proc/self/mem", O_RDONLY | O_CLOEXEC)};
  const std::optional<int> thread = host::mutex_holder(memory_, word.address);
  const auto found = std::ranges::find_if(workers, [&](const Subject& one) {
    return one.thread == thread && is_in_an_item(*one.worker);
  });
  return found == workers.end() ? nullptr : &*found;
}

void LockWatch::note_wait(const Subject& waiter, std::span<const Subject> workers, Seconds span) {
  if (!is_in_an_item(*waiter.worker)) return;
  const std::uint64_t turns = peek(waiter.worker->turns);
  const auto [call, is_new] =
      calls_.try_emplace(waiter.thread, fmt::format("/proc/self/task/{}/syscall", waiter.thread));
  const auto futex = host::parse_syscall(call->second.read().value_or("running")).futex;
  if (is_new && (!futex || calls_.size() > most_files)) calls_.erase(call);
  // It may have gone on meanwhile, to wait on a queue.
  if (!futex || !is_in_an_item(*waiter.worker) || peek(waiter.worker->turns) != turns) return;

  calls_without_a_wait_ = 0;
  if (waiter.worker->current().activity != Activity::device) thread_waits_[waiter.stage] += span;
  Word& word = word_at(futex->address);
  ++word.waits;
  word.contended += futex->is_contended ? 1 : 0;
  word.held += futex->is_contended && holder_of(word, workers) != nullptr ? 1 : 0;
  if (word.waiters.size() < 2) word.waiters.insert(waiter.thread);
  word.by_stage[waiter.stage].waited += span;
}

bool LockWatch::is_due() {
  if (++calls_without_a_wait_ >= eager_calls + calls_for_each_look) {
    calls_without_a_wait_ = eager_calls;
  }
  return calls_without_a_wait_ <= eager_calls;
}

void LockWatch::look(std::span<const Subject> workers, Seconds now) {
  const Seconds span = now - std::exchange(looked_at_, now).value_or(now);
  for (Word& word : words_) {
    if (const Subject* holder = word.held > 0 ? holder_of(word, workers) : nullptr) {
      word.by_stage[holder->stage].held += span;
    }
  }
  for (const Subject& worker : workers) note_wait(worker, workers, span);
  for (std::size_t index = lock_count_; index < words_.size(); ++index) {
    if (lock_count_ < most_locks && words_[index].is_a_lock()) {
      std::swap(words_[index], words_[lock_count_++]);
    }
  }
  std::erase_if(calls_, [&](const auto& call) {
    return std::ranges::count(workers, call.first, &Subject::thread) == 0;
  });
}

std::vector<pipeline::LockInfo> LockWatch::locks() const {
  std::vector<pipeline::LockInfo> all;
  for (const Word& word : std::span{words_}.first(lock_count_))
    all.push_back({word.shows_holder()});
  return all;
}

void LockWatch::fill(pipeline::StageReading& reading, std::size_t stage) const {
  if (const auto waited = thread_waits_.find(stage); waited != thread_waits_.end()) {
    reading.thread_wait = waited->second;
  }
  for (const Word& word : std::span{words_}.first(lock_count_)) {
    const auto times = word.by_stage.find(stage);
    reading.locks.push_back(times == word.by_stage.end() ? pipeline::LockTimes{} : times->second);
  }
}

}  // namespace weir::probes
