/// The probes that a pipeline's threads call. <weir/pipeline.hpp> includes this, and has an
/// example.
///
/// A worker is *working* inside item(), *starved* while it waits on an Input, and *blocked* while
/// it waits on an Output. Scopes nest, and the innermost counts. Outside them all it is idle, which
/// for a source means that it waits for input.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include <weir/pipeline_detail.h>
#include <weir/clock.hpp>

namespace weir {

namespace probes {
struct StageEntry;
struct ChannelEntry;
struct CFront;
}  // namespace probes

class Worker;

/// Goes with an item from Worker::stamp() to Worker::arrived(). `Stamp{}` is not followed.
using Stamp = weir_stamp;

/// One of the program's queues. Copy it freely; it is good while its pipeline lives.
class Channel {
 public:
  explicit Channel(probes::ChannelEntry& entry) : entry_(&entry) {}

 private:
  friend class Worker;
  friend struct probes::CFront;
  probes::ChannelEntry* entry_;
};

/// Copy it freely; it is good while its pipeline lives.
class Stage {
 public:
  explicit Stage(probes::StageEntry& entry) : entry_(&entry) {}

  /// For tasks in a pool: the calling thread's worker for this stage. It ends with the thread.
  [[nodiscard]] Worker& worker() const;

  /// For a runtime that wakes its stages: whether this one is in the run queue, and whether a wake
  /// has been sent and not yet taken. A stall report then says how a wake-up was lost.
  void set_wake_flags(bool queued, bool wake_pending) const;

 private:
  friend class Worker;
  friend class Helper;
  friend struct probes::CFront;
  probes::StageEntry* entry_;
};

/// While it lives, the CPU time of the calling thread is billed to a stage that it works for. It
/// does nothing on a thread that is billed already, as a helper or as a worker inside an item.
class Helper {
 public:
  explicit Helper(Stage stage);
  ~Helper();
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;

 private:
  struct Duty;
  std::unique_ptr<Duty> duty_;
};

/// Holds a worker in a state for as long as it lives.
class [[nodiscard]] StateScope {
 public:
  StateScope(weir_worker* worker, weir_account* state)
      : worker_(worker), before_(weir_detail_switch(worker, state)) {}
  ~StateScope() { weir_detail_switch(worker_, before_); }
  StateScope(const StateScope&) = delete;
  StateScope& operator=(const StateScope&) = delete;

 private:
  friend class Input;
  weir_worker* worker_;
  weir_account* before_;
};

/// The work on one item, or on one batch.
class [[nodiscard]] ItemScope {
 public:
  ItemScope(weir_worker* worker, std::uint64_t count)
      : worker_(worker), before_(weir_detail_switch(worker, worker->working)), count_(count) {}
  ~ItemScope() { weir_detail_end(worker_, before_, count_); }
  ItemScope(const ItemScope&) = delete;
  ItemScope& operator=(const ItemScope&) = delete;

  /// For when the size of the batch is known only afterwards. It may be 0.
  void set_count(std::uint64_t count) { count_ = count; }

 private:
  weir_worker* worker_;
  weir_account* before_;
  std::uint64_t count_;
};

/// A worker's end of a channel. It is good while its worker lives.
class Port {
 public:
  Port(weir_worker* worker, weir_account* account) : worker_(worker), account_(account) {}

  /// Put it around a wait on the channel. It counts no item.
  StateScope waiting() const { return {worker_, account_}; }
  /// Put it around a call to the queue that cannot wait, whose cost is the stage's own work.
  StateScope working() const { return {worker_, worker_->working}; }
  /// Items that were in the channel were thrown away: the oldest to make room, or all in a flush.
  void evicted(std::uint64_t items = 1) const {
    weir_detail_add(&account_->evictions, items);
    weir_detail_add(&account_->drops, items);
  }

 protected:
  [[nodiscard]] weir_worker& worker() const { return *worker_; }
  [[nodiscard]] weir_account& account() const { return *account_; }

  void count(std::uint64_t items, std::uint64_t bytes) const {
    weir_detail_add(&account_->items, items);
    weir_detail_add(&account_->bytes, bytes);
  }

  template <class Call>
  auto pass(Call&& call, std::uint64_t bytes) const {
    const StateScope scope = waiting();
    if constexpr (std::is_void_v<std::invoke_result_t<Call>>) {
      std::forward<Call>(call)();
      count(1, bytes);
    } else {
      auto result = std::forward<Call>(call)();
      if (is_an_item(result)) count(1, bytes);
      return result;
    }
  }

  template <class Call>
  bool pass_or_fail(Call&& call, std::uint64_t bytes) const {
    if constexpr (std::is_void_v<std::invoke_result_t<Call>>) {
      pass(std::forward<Call>(call), bytes);
      return true;
    } else {
      return is_an_item(pass(std::forward<Call>(call), bytes));
    }
  }

  template <class Attempt>
  bool try_pass(Attempt&& attempt, std::uint64_t bytes) const {
    const StateScope scope = working();
    if (!std::forward<Attempt>(attempt)()) return false;
    count(1, bytes);
    return true;
  }

 private:
  template <class T>
  static bool is_an_item(const T& result) {
    if constexpr (std::same_as<T, bool> || std::is_pointer_v<T> || requires {
                    *result;
                    static_cast<bool>(result);
                  }) {
      return static_cast<bool>(result);
    } else {
      return true;
    }
  }

  weir_worker* worker_;
  weir_account* account_;
};

class Input : public Port {
 public:
  using Port::Port;

  /// Runs your blocking pop as a wait, and returns what it does. It counts one item, unless that is
  /// `false`, an empty optional or a null pointer.
  template <std::invocable Call>
  auto pop(Call&& call) const {
    return pass(std::forward<Call>(call), 0);
  }
  /// Better, where the queue has both kinds of call: `attempt` is work, and returns whether it took
  /// an item. Only if not does `wait` run, as in pop(). Returns whether there is an item.
  template <std::predicate Attempt, std::invocable Wait>
  bool pop(Attempt&& attempt, Wait&& wait) const {
    return try_pass(std::forward<Attempt>(attempt), 0) || pass_or_fail(std::forward<Wait>(wait), 0);
  }
  /// For a loop that polls. After a failure between items, the worker is starved until it succeeds,
  /// unless it is in a pool.
  template <std::predicate Attempt>
  bool try_pop(Attempt&& attempt) const {
    weir_worker& hot = worker();
    if (hot.state == hot.working || hot.state == hot.device || hot.is_pooled != 0) {
      return try_pass(std::forward<Attempt>(attempt), 0);
    }
    StateScope scope{&hot, hot.state == hot.idle ? hot.working : hot.state};
    const bool took = std::forward<Attempt>(attempt)();
    if (took) popped();
    scope.before_ = took ? hot.idle : &account();
    return took;
  }
  /// Counts items that were taken without pop().
  void popped(std::uint64_t items = 1) const { count(items, 0); }
};

class Output : public Port {
 public:
  using Port::Port;

  /// Runs your blocking push as a wait, and returns what it does. It counts one item of `bytes`,
  /// unless that is `false`.
  template <std::invocable Call>
  auto push(Call&& call, std::uint64_t bytes = 0) const {
    return pass(std::forward<Call>(call), bytes);
  }
  /// Better, where the queue has both kinds of call: `attempt` is work, and returns whether the
  /// item went in. Only if not does `wait` run, as in push(). Returns whether it went in.
  template <std::predicate Attempt, std::invocable Wait>
  bool push(Attempt&& attempt, Wait&& wait, std::uint64_t bytes = 0) const {
    return try_push(std::forward<Attempt>(attempt), bytes) ||
           pass_or_fail(std::forward<Wait>(wait), bytes);
  }
  /// A failure counts as an overflow and a drop.
  template <std::predicate Attempt>
  bool push_or_drop(Attempt&& attempt, std::uint64_t bytes = 0) const {
    if (try_push(std::forward<Attempt>(attempt), bytes)) return true;
    dropped();
    return false;
  }
  /// Counts items that went in without push(), and their bytes in all.
  void pushed(std::uint64_t items = 1, std::uint64_t bytes = 0) const { count(items, bytes); }
  /// Items never went in, and are lost.
  void dropped(std::uint64_t items = 1) const { weir_detail_add(&account().drops, items); }
  /// A push found the channel full, whatever became of the item.
  void overflowed() const { weir_detail_add(&account().overflows, 1); }

 private:
  template <std::predicate Attempt>
  bool try_push(Attempt&& attempt, std::uint64_t bytes = 0) const {
    if (try_pass(std::forward<Attempt>(attempt), bytes)) return true;
    overflowed();
    return false;
  }
};

/// One thread's part in one stage. One thread uses it at a time. It may outlive its pipeline.
class Worker {
 public:
  explicit Worker(Stage stage);
  ~Worker();
  Worker(Worker&& other) noexcept : hot_(std::exchange(other.hot_, nullptr)) {}
  Worker& operator=(Worker&& other) noexcept {
    std::swap(hot_, other.hot_);
    return *this;
  }

  /// These draw the graph, so call them before the loop. Asking again gives the same port.
  [[nodiscard]] Input input(Channel channel);
  [[nodiscard]] Output output(Channel channel);

  /// Put it around the work on an item, or on a batch of `count`.
  ItemScope item(std::uint64_t count = 1) { return {hot_, count}; }
  /// Inside an item: a wait for a device. It is working time, but never CPU work, even if it spins.
  StateScope device_wait() { return {hot_, hot_->device}; }
  /// Inside an item: time that is not this stage's, such as a wait for a camera's next frame, or a
  /// direct call to the next stage.
  StateScope idle() { return {hot_, hot_->idle}; }

  /// For end-to-end latency: take a stamp where an item starts, and hand it in where it ends.
  [[nodiscard]] Stamp stamp() { return weir_detail_stamp(hot_); }
  void arrived(Stamp stamp) {
    if (stamp.weight != 0) weir_detail_arrived(hot_, stamp);
  }
  /// For the real-time factor: this much more audio or video has been processed.
  void media(Seconds time) {
    if (time.count() > 0) {
      weir_detail_add(&hot_->media_ns, static_cast<std::uint64_t>(time.count() * 1e9));
    }
  }

 private:
  friend struct probes::CFront;
  weir_worker* hot_;
};

}  // namespace weir
