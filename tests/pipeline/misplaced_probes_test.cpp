// What a newcomer does with the probes: the report is right all the same, or names the mistake.

#include <gmock/gmock.h>

#include <weir/report.hpp>

#include "pipeline/probed_threads.hpp"

namespace weir::probed {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;

const PipelineOptions watched{.sampling_interval = 1ms, .console = false};
constexpr int items = 40;

void expect_no_verdict(const Result& result, const char* reason) {
  SCOPED_TRACE(to_console(result));
  EXPECT_EQ(result.runs[0].status, Status::invalid);
  EXPECT_EQ(result.runs[0].details.find("verdict"), nullptr);
  EXPECT_THAT(result.runs[0].notes, Contains(HasSubstr(reason)));
}

/// A quick source, and a slow stage that `take` runs until it gives false.
template <class Take>
Result with_consumer(Seconds source_time, Take take) {
  Pipeline pipeline{"chain", watched};
  Queue queue{pipeline, "queue", 2};
  {
    const auto source = start(pipeline.stage("source"), {}, {&queue}, taking(source_time), items);
    Worker worker{pipeline.stage("consumer")};
    const Input in = worker.input(queue.channel);
    while (take(worker, in, queue)) continue;
  }
  return pipeline.finish();
}

TEST(MisplacedProbes, StagesOnOneThreadNeedNoPool) {
  Pipeline pipeline{"serial", watched};
  Worker read{pipeline.stage("read")};
  Worker parse{pipeline.stage("parse")};
  for (int round = 0; round < items; ++round) {
    {
      const auto item = read.item();
      compute(200us);
    }
    const auto item = parse.item();
    sleep(8ms);
  }
  const Result result = pipeline.finish();
  SCOPED_TRACE(to_console(result));
  EXPECT_EQ(verdict(result, "stage"), "parse");
  EXPECT_EQ(named(result, "stages", "parse").at("pool").text(), "thread of read");
  EXPECT_LT(of_stage(result, "parse", "cpu_seconds"), 0.006);
}

TEST(MisplacedProbes, WorkOutsideTheItemBlamesNoOtherStage) {
  const auto take = [](Worker& worker, const Input& in, Queue& queue) {
    if (!in.pop([&] { return queue.pop(); })) return false;
    static_cast<void>(worker.item());
    sleep(8ms);
    return true;
  };
  expect_no_verdict(with_consumer(1ms, take), R"("consumer" holds the pipeline back)");
}

TEST(MisplacedProbes, AnUnmarkedPopIsNotWork) {
  const auto take = [](Worker& worker, const Input& in, Queue& queue) {
    const auto item = worker.item();
    if (!queue.pop()) return false;
    in.popped();
    return true;
  };
  expect_no_verdict(with_consumer(15ms, take), "Mark each pop");
}

TEST(MisplacedProbes, UncountedPopsLeaveTheFillUnknown) {
  const Result result = with_consumer(8ms, [](Worker& worker, const Input& in, Queue& queue) {
    if (const StateScope wait = in.waiting(); !queue.pop()) return false;
    const auto item = worker.item();
    return true;
  });
  SCOPED_TRACE(to_console(result));
  EXPECT_EQ(verdict(result, "stage"), "source");
  EXPECT_EQ(named(result, "channels", "queue").at("metrics").fields().find("mean_fill"), nullptr);
  EXPECT_THAT(result.runs[0].notes, Contains(HasSubstr("40 pushes and 0 pops")));
}

TEST(MisplacedProbes, AnUnmarkedPushIsNotWork) {
  Pipeline pipeline{"chain", watched};
  Queue queue{pipeline, "queue", 2};
  {
    const auto sink = start(pipeline.stage("sink"), {&queue}, {}, taking(8ms));
    Worker worker{pipeline.stage("source")};
    static_cast<void>(worker.output(queue.channel));
    for (int number = 0; number < items; ++number) {
      const auto item = worker.item();
      queue.push();
    }
    queue.close();
  }
  const Result result = pipeline.finish();
  expect_no_verdict(result, "Mark each push");
  // The sink was named first.
  EXPECT_EQ(result.runs[0].details.at("stages").list()[0].fields().at("name").text(), "source");
}

TEST(MisplacedProbes, BytesCountOnceTheyAreTaken) {
  Pipeline pipeline{"backlog", watched};
  const Channel channel = pipeline.channel("deep", 0);
  Worker producer{pipeline.stage("producer")};
  Worker consumer{pipeline.stage("consumer")};
  producer.output(channel).pushed(10, 1000);
  consumer.input(channel).popped(3);
  EXPECT_EQ(of_channel(pipeline.finish(), "deep", "bytes"), 300);
}

}  // namespace
}  // namespace weir::probed
