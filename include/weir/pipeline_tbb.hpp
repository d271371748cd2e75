/// Pipeline probes for oneTBB's queues and arenas. Link your program with oneTBB; Weir is not.
///
///     tbb::concurrent_bounded_queue<Frame> queue;
///     queue.set_capacity(8);
///     const weir::Channel frames = pipeline.channel("frames", weir::capacity_of(queue));
///
///     weir::push(out, queue, std::move(frame));   // in place of queue.push(std::move(frame))
///     weir::pop(in, queue, frame);                // in place of queue.pop(frame)
///
///     const weir::ArenaHelpers helpers{arena, pipeline.stage("detect")};
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include <oneapi/tbb/concurrent_queue.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_scheduler_observer.h>

#include <weir/pipeline.hpp>

namespace weir {

/// For Pipeline::channel(): 0 if none was set.
template <class T, class A>
std::uint64_t capacity_of(const tbb::concurrent_bounded_queue<T, A>& queue) {
  const auto capacity = static_cast<std::uint64_t>(queue.capacity());
  // oneTBB's own "no limit" is as many items as there are addresses for.
  return capacity >= std::numeric_limits<std::size_t>::max() / 4 / sizeof(T) ? 0 : capacity;
}

// An attempt that fails leaves `item` as it was, so it can be forwarded again.

template <class T, class A, class Item>
void push(const Output& out, tbb::concurrent_bounded_queue<T, A>& queue, Item&& item,
          std::uint64_t bytes = 0) {
  out.push([&] { return queue.try_emplace(std::forward<Item>(item)); },
           [&] { queue.emplace(std::forward<Item>(item)); }, bytes);
}

template <class T, class A, class Item>
bool push_or_drop(const Output& out, tbb::concurrent_bounded_queue<T, A>& queue, Item&& item,
                  std::uint64_t bytes = 0) {
  return out.push_or_drop([&] { return queue.try_emplace(std::forward<Item>(item)); }, bytes);
}

template <class T, class A>
void pop(const Input& in, tbb::concurrent_bounded_queue<T, A>& queue, T& item) {
  in.pop([&] { return queue.try_pop(item); }, [&] { queue.pop(item); });
}

template <class T, class A>
bool try_pop(const Input& in, tbb::concurrent_bounded_queue<T, A>& queue, T& item) {
  return in.try_pop([&] { return queue.try_pop(item); });
}

template <class T, class A, class Item>
void push(const Output& out, tbb::concurrent_queue<T, A>& queue, Item&& item,
          std::uint64_t bytes = 0) {
  const StateScope scope = out.working();
  queue.emplace(std::forward<Item>(item));
  out.pushed(1, bytes);
}

/// For a loop that polls: see Input::try_pop().
template <class T, class A>
bool try_pop(const Input& in, tbb::concurrent_queue<T, A>& queue, T& item) {
  return in.try_pop([&] { return queue.try_pop(item); });
}

/// While it lives, the CPU time that oneTBB's threads spend in `arena` is billed to `stage`. Give
/// each stage an arena of its own.
class ArenaHelpers : private tbb::task_scheduler_observer {
 public:
  ArenaHelpers(tbb::task_arena& arena, Stage stage)
      : tbb::task_scheduler_observer(arena), stage_(stage) {
    observe(true);
  }
  ~ArenaHelpers() override { observe(false); }

 private:
  void on_scheduler_entry(bool is_tbb_thread) override {
    if (!is_tbb_thread) return;
    const std::scoped_lock lock(mutex_);
    helpers_.try_emplace(std::this_thread::get_id(), stage_);
  }
  void on_scheduler_exit(bool /*is_tbb_thread*/) override {
    const std::scoped_lock lock(mutex_);
    helpers_.erase(std::this_thread::get_id());
  }

  Stage stage_;
  std::mutex mutex_;
  std::map<std::thread::id, Helper> helpers_;
};

}  // namespace weir
