#include <gtest/gtest.h>

#include <array>
#include <atomic>

#include <concurrentqueue/blockingconcurrentqueue.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <readerwriterqueue/readerwritercircularbuffer.h>
#include <readerwriterqueue/readerwriterqueue.h>

#include <weir/pipeline_moodycamel.hpp>
#include <weir/pipeline_tbb.hpp>
#include <weir/report.hpp>

#include "pipeline/probed_threads.hpp"

namespace weir::probed {
namespace {

using namespace std::chrono_literals;
using Item = std::unique_ptr<int>;

class Adapters : public testing::Test {
 protected:
  explicit Adapters(std::uint64_t room = 2) : capacity(room) {}

  /// Sends items that can only be moved to a slower consumer, and expects them all in order.
  template <class AnyQueue>
  Result send_through(AnyQueue& queue) {
    constexpr int count = 20;
    std::jthread consuming([&] {
      for (int expected = 0; expected < count; ++expected) {
        Item item;
        weir::pop(in, queue, item);
        EXPECT_TRUE(item && *item == expected);
        sleep(1ms);
      }
    });
    for (int next = 0; next < count; ++next) weir::push(out, queue, std::make_unique<int>(next), 4);
    consuming.join();
    Result result = pipeline.finish();
    EXPECT_EQ(of_channel(result, "queue", "pops"), count);
    EXPECT_EQ(of_channel(result, "queue", "bytes"), 4 * count);
    return result;
  }

  template <class AnyQueue>
  void expect_one_drop(AnyQueue& queue) {
    for (const bool fits : {true, true, false}) EXPECT_EQ(push_or_drop(out, queue, Item{}), fits);
    Item item;
    for (const bool has_one : {true, true, false}) EXPECT_EQ(try_pop(in, queue, item), has_one);
    const Result result = pipeline.finish();
    EXPECT_EQ(of_channel(result, "queue", "drops"), 1);
    EXPECT_EQ(of_channel(result, "queue", "pops"), 2);
  }

  std::uint64_t capacity;
  Pipeline pipeline{"adapted", {.console = false}};
  Worker producer{pipeline.stage("producer")};
  Worker consumer{pipeline.stage("consumer")};
  Output out = producer.output(pipeline.channel("queue", capacity));
  Input in = consumer.input(pipeline.channel("queue", capacity));
};

TEST_F(Adapters, TbbBoundedQueueWaits) {
  tbb::concurrent_bounded_queue<Item> queue;
  EXPECT_EQ(capacity_of(queue), 0);
  queue.set_capacity(2);
  EXPECT_EQ(capacity_of(queue), 2);
  EXPECT_GT(of_channel(send_through(queue), "queue", "overflows"), 0);
}

TEST_F(Adapters, TbbBoundedQueueDrops) {
  tbb::concurrent_bounded_queue<Item> queue;
  queue.set_capacity(2);
  expect_one_drop(queue);
}

TEST_F(Adapters, TbbUnboundedQueue) {
  tbb::concurrent_queue<int> queue;
  push(out, queue, 7);
  int item = 0;
  EXPECT_TRUE(try_pop(in, queue, item));
  EXPECT_FALSE(try_pop(in, queue, item));
  EXPECT_EQ(item, 7);
  EXPECT_EQ(of_channel(pipeline.finish(), "queue", "pops"), 1);
}

TEST_F(Adapters, TbbArenaIsBilledToItsStage) {
  const tbb::global_control threads{tbb::global_control::max_allowed_parallelism, 2};
  tbb::task_arena arena{2};
  {
    const ArenaHelpers helpers{arena, pipeline.stage("consumer")};
    const auto item = consumer.item();
    std::atomic<int> started = 0;
    arena.execute([&] {
      tbb::parallel_for(0, 2, [&](int) {
        for (++started; started < 2;) sleep(1ms);
        compute(40ms);
      });
    });
  }
  EXPECT_NEAR(of_stage(pipeline.finish(), "consumer", "cpu_seconds"), 0.085, 0.012);
}

TEST_F(Adapters, MoodycamelCircularBufferWaits) {
  moodycamel::BlockingReaderWriterCircularBuffer<Item> queue(2);
  EXPECT_GT(of_channel(send_through(queue), "queue", "overflows"), 0);
}

TEST_F(Adapters, MoodycamelCircularBufferDrops) {
  moodycamel::BlockingReaderWriterCircularBuffer<Item> queue(2);
  expect_one_drop(queue);
}

class UnboundedAdapters : public Adapters {
 protected:
  UnboundedAdapters() : Adapters(0) {}
};

TEST_F(UnboundedAdapters, MoodycamelReaderWriterQueueGrows) {
  moodycamel::BlockingReaderWriterQueue<Item> queue(2);
  EXPECT_EQ(of_channel(send_through(queue), "queue", "overflows"), 0);
}

TEST_F(UnboundedAdapters, MoodycamelConcurrentQueueGrows) {
  moodycamel::BlockingConcurrentQueue<Item> queue;
  EXPECT_EQ(of_channel(send_through(queue), "queue", "overflows"), 0);
}

TEST_F(Adapters, MoodycamelBatchesAndTimeOuts) {
  moodycamel::BlockingConcurrentQueue<int> queue;
  std::array<int, 5> items{};
  EXPECT_TRUE(push_bulk(out, queue, items.begin(), 3));
  EXPECT_EQ(pop_bulk(in, queue, items.begin(), items.size()), 3);
  EXPECT_FALSE(pop_for(in, queue, items[0], 5ms));
  const Result result = pipeline.finish();
  EXPECT_EQ(of_channel(result, "queue", "pops"), 3);
  EXPECT_GT(of_stage(result, "consumer", "starved_seconds"), 0.004);
}

TEST(TbbFilters, CountEachItemOnceAndBlameTheSlowFilter) {
  // ThreadSanitizer cannot see how libtbb hands tasks from one thread to another.
  const tbb::global_control threads{tbb::global_control::max_allowed_parallelism, 1};
  Pipeline pipeline{"filters", {.console = false}};
  const TbbFilters filters{pipeline, 4, {"read", "commit"}};
  constexpr auto serial = tbb::filter_mode::serial_in_order;
  int next = 0;
  int sum = 0;
  const auto read = [&](tbb::flow_control& control) {
    if (next == 30) control.stop();
    return std::make_unique<int>(next++);
  };
  const auto commit = [&](Item item) {
    sum += *item;
    sleep(10ms);
  };
  tbb::parallel_pipeline(filters.tokens(), filters.make<void, Item>(serial, "read", read) &
                                               filters.make<Item, void>(serial, "commit", commit));
  const Result result = pipeline.finish();
  SCOPED_TRACE(to_console(result));
  EXPECT_EQ(sum, 29 * 30 / 2);
  EXPECT_EQ(of_stage(result, "read", "items"), 30);
  EXPECT_EQ(of_channel(result, "tokens of read", "pops"), 30);
  EXPECT_EQ(verdict(result, "stage"), "commit");
  EXPECT_THROW(static_cast<void>(filters.make<Item, void>(serial, "comit", commit)), InputError);
}

}  // namespace
}  // namespace weir::probed
