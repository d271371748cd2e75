/// Pipeline probes for moodycamel's queues: ConcurrentQueue, ReaderWriterQueue, their Blocking
/// forms, and BlockingReaderWriterCircularBuffer. Include the queue's header yourself.
///
///     moodycamel::BlockingReaderWriterCircularBuffer<Frame> queue(8);
///     const weir::Channel frames = pipeline.channel("frames", 8);
///
///     weir::push(out, queue, std::move(frame));   // in place of queue.wait_enqueue(...)
///     weir::pop(in, queue, frame);                // in place of queue.wait_dequeue(frame)
///
/// Only the circular buffer makes push() wait. The others grow, so their channel's capacity is 0.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <weir/pipeline.hpp>

namespace weir {

template <class Queue>
concept MoodycamelQueue = requires(Queue queue) {
  queue.size_approx();
};

/// Returns false only if a queue that grows is out of memory.
template <MoodycamelQueue Queue, class Item>
bool push(const Output& out, Queue& queue, Item&& item, std::uint64_t bytes = 0) {
  if constexpr (requires { queue.wait_enqueue(std::forward<Item>(item)); }) {
    // An attempt that fails leaves `item` as it was.
    return out.push([&] { return queue.try_enqueue(std::forward<Item>(item)); },
                    [&] { queue.wait_enqueue(std::forward<Item>(item)); }, bytes);
  } else {
    const StateScope scope = out.working();
    if (!queue.enqueue(std::forward<Item>(item))) return false;
    out.pushed(1, bytes);
    return true;
  }
}

/// It never waits or grows the queue.
template <MoodycamelQueue Queue, class Item>
bool push_or_drop(const Output& out, Queue& queue, Item&& item, std::uint64_t bytes = 0) {
  return out.push_or_drop([&] { return queue.try_enqueue(std::forward<Item>(item)); }, bytes);
}

/// For a loop that polls: see Input::try_pop().
template <MoodycamelQueue Queue, class Item>
bool try_pop(const Input& in, Queue& queue, Item& item) {
  return in.try_pop([&] { return queue.try_dequeue(item); });
}

template <MoodycamelQueue Queue, class Item>
void pop(const Input& in, Queue& queue, Item& item) {
  in.pop([&] { return queue.try_dequeue(item); }, [&] { queue.wait_dequeue(item); });
}

template <MoodycamelQueue Queue, class Item, class Rep, class Period>
bool pop_for(const Input& in, Queue& queue, Item& item,
             std::chrono::duration<Rep, Period> timeout) {
  return in.pop([&] { return queue.try_dequeue(item); },
                [&] { return queue.wait_dequeue_timed(item, timeout); });
}

/// For the two concurrent queues. `bytes` is for all the items.
template <MoodycamelQueue Queue, class Iterator>
bool push_bulk(const Output& out, Queue& queue, Iterator first, std::size_t count,
               std::uint64_t bytes = 0) {
  const StateScope scope = out.working();
  if (!queue.enqueue_bulk(first, count)) return false;
  out.pushed(count, bytes);
  return true;
}

/// For BlockingConcurrentQueue: waits for at least one item, and returns how many it took.
template <MoodycamelQueue Queue, class Iterator>
std::size_t pop_bulk(const Input& in, Queue& queue, Iterator first, std::size_t most) {
  const StateScope attempt = in.working();
  std::size_t count = queue.try_dequeue_bulk(first, most);
  if (count == 0) {
    const StateScope wait = in.waiting();
    count = queue.wait_dequeue_bulk(first, most);
  }
  in.popped(count);
  return count;
}

}  // namespace weir
