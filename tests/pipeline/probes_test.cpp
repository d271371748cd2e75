// The probes on real threads. Stages sleep where they can, so that a busy machine changes little.

#include <gmock/gmock.h>

#include <malloc.h>
#include <sys/wait.h>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <future>
#include <latch>

#include <weir/pipeline.h>
#include <weir/report.hpp>

#include "pipeline/probed_threads.hpp"

namespace weir::probed {
namespace {

using namespace std::chrono_literals;
using testing::AnyOf;
using testing::HasSubstr;
using testing::StartsWith;

const PipelineOptions silent{.console = false};
const Work nothing = [](Worker&, int) {};

/// For a state that the threads will reach, however long a busy machine takes.
std::string report_once(const Pipeline& pipeline, std::string_view start) {
  std::string report;
  for (int look = 0; look < 40 && !report.starts_with(start); ++look)
    report = pipeline.stall_report();
  return report;
}

/// The device goes on while the thread sleeps, but not while other programs have its core.
void spin_on_device(Seconds time) {
  const auto device_clock = [] {
    const Seconds now = std::chrono::steady_clock::now().time_since_epoch();
    return now - host::this_thread_times().run_queue.value_or(0s);
  };
  for (const Seconds end = device_clock() + time; device_clock() < end;) continue;
}

TEST(Probes, BlameTheSlowConsumerAndNotTheStageThatItBlocks) {
  Pipeline pipeline{"chain", {.configuration = {{"model", "small"}}, .console = false}};
  Queue first{pipeline, "first", 2};
  Queue second{pipeline, "second", 2};
  {
    const auto source = start(pipeline.stage("source"), {}, {&first}, nothing, 40);
    const auto fast = start(pipeline.stage("fast"), {&first}, {&second}, taking(200us));
    const auto slow = start(pipeline.stage("slow"), {&second}, {}, taking(15ms));
  }
  const Result result = pipeline.finish();
  SCOPED_TRACE(to_console(result));
  EXPECT_EQ(verdict(result, "stage"), "slow");
  EXPECT_EQ(verdict(result, "limit"), "waiting");
  EXPECT_GT(of_stage(result, "fast", "blocked_percent"), 50);
  EXPECT_EQ(of_stage(result, "slow", "items"), 40);
  EXPECT_GE(of_stage(result, "slow", "item_p50_ns"), 14.8e6);
  EXPECT_EQ(named(result, "stages", "slow").at("item_times").text(), "all");
  EXPECT_EQ(of_channel(result, "second", "pushes"), 40);
  EXPECT_EQ(of_channel(result, "second", "pops"), 40);
  EXPECT_EQ(of_channel(result, "second", "bytes"), 4000);
  EXPECT_GT(of_channel(result, "second", "full_percent"), 50);
  const weir::Run& run = result.runs[0];
  EXPECT_EQ(run.distributions.at("latency_ns").histogram.count(), 40);
  EXPECT_GT(run.metrics.number("latency_p50_ns"), 45e6);
  EXPECT_EQ(run.parameters.at("model").text(), "small");
}

TEST(Probes, CountWaitsAndWorkThatAreStillInProgress) {
  Pipeline pipeline{"stuck", silent};
  Worker producer{pipeline.stage("producer")};
  Worker busy{pipeline.stage("busy")};
  const StateScope wait = producer.output(pipeline.channel("out", 1)).waiting();
  const auto item = busy.item();
  compute(50ms);
  const Result result = pipeline.result();
  EXPECT_GE(of_stage(result, "producer", "blocked_seconds"), 0.049);
  EXPECT_GE(of_stage(result, "busy", "working_seconds"), 0.049);
  EXPECT_GE(of_stage(result, "busy", "cpu_seconds"), 0.045);
}

TEST(Probes, ShowTheBottleneckMovingToAStageThatSlowsDown) {
  Pipeline pipeline{"fading", silent};
  Queue queue{pipeline, "queue", 2};
  {
    const auto steady = start(pipeline.stage("steady"), {}, {&queue}, taking(10ms), 80);
    const auto fading = start(pipeline.stage("fading"), {&queue}, {},
                              [](Worker&, int item) { sleep(item * item * 5us); });
  }
  const Result result = pipeline.finish();
  std::vector<std::string> limits;
  for (const Value& slice : result.runs[0].details.at("timeline").list()) {
    const Value& name = slice.fields().at("bottleneck");
    if (!name.is_null()) limits.push_back(name.text());
  }
  ASSERT_GE(limits.size(), 8);
  EXPECT_EQ(limits[1], "steady");
  EXPECT_EQ(limits[limits.size() - 2], "fading");
}

TEST(Probes, BlameTheSlowBranchOfAFanOut) {
  Pipeline pipeline{"fan", silent};
  Queue left{pipeline, "left", 2};
  Queue right{pipeline, "right", 2};
  {
    const auto fork = start(pipeline.stage("fork"), {}, {&left, &right}, taking(1ms), 40);
    const auto quick = start(pipeline.stage("quick"), {&left}, {}, taking(2ms));
    const auto slow = start(pipeline.stage("slow"), {&right}, {}, taking(15ms));
  }
  EXPECT_EQ(verdict(pipeline.finish(), "stage"), "slow");
}

TEST(Probes, FindAMutexThatNoProbeMarks) {
  Pipeline pipeline{"locked", silent};
  Queue queue{pipeline, "queue", 2};
  std::mutex mutex;
  const Work locked = [&](Worker&, int) {
    const std::scoped_lock lock(mutex);
    sleep(20ms);
  };
  {
    const auto source = start(pipeline.stage("source"), {}, {&queue}, nothing, 48);
    std::vector<std::jthread> workers;
    for (int count = 0; count < 4; ++count) {
      workers.push_back(start(pipeline.stage("store"), {&queue}, {}, locked));
    }
  }
  const Result result = pipeline.finish();
  SCOPED_TRACE(to_console(result));
  EXPECT_EQ(verdict(result, "limit"), "lock");
  EXPECT_GT(of_stage(result, "store", "lock_wait_percent"), 30);
  EXPECT_GT(of_stage(result, "store", "lock_held_percent"), 5);
}

TEST(Probes, BlameNoStageBehindACamera) {
  Pipeline pipeline{"camera", silent};
  Queue frames{pipeline, "frames", 4};
  const Work capture = [](Worker& worker, int) {
    const StateScope wait = worker.idle();
    sleep(1s / 30.0);
    worker.media(1s / 30.0);
  };
  {
    const auto camera = start(pipeline.stage("camera"), {}, {&frames}, capture, 24);
    const auto detect = start(pipeline.stage("detect"), {&frames}, {}, taking(3ms));
  }
  const Result result = pipeline.finish();
  SCOPED_TRACE(to_console(result));
  EXPECT_EQ(verdict(result, "limit"), "input");
  EXPECT_EQ(verdict(result, "stage"), "none");
  const Metrics& metrics = result.runs[0].metrics;
  const double rate = metrics.number("items_per_second").value();
  EXPECT_NEAR(metrics.number("real_time_factor").value() * 30 / rate, 1, 0.25);
}

TEST(Probes, CallAMarkedSpinOnADeviceWaiting) {
  Pipeline pipeline{"device", silent};
  Queue queue{pipeline, "queue", 2};
  const Work infer = [](Worker& worker, int) {
    const StateScope wait = worker.device_wait();
    spin(15ms);
  };
  {
    const auto source = start(pipeline.stage("source"), {}, {&queue}, nothing, 25);
    const auto device = start(pipeline.stage("infer"), {&queue}, {}, infer);
  }
  const Result result = pipeline.finish();
  SCOPED_TRACE(to_console(result));
  EXPECT_EQ(verdict(result, "stage"), "infer");
  EXPECT_EQ(verdict(result, "limit"), "waiting");
  EXPECT_GT(of_stage(result, "infer", "spinning_percent"), 2);
}

TEST(Probes, FindAnUnmarkedSpinAndLeaveRealWorkAlone) {
  Pipeline pipeline{"unmarked", silent};
  Queue queue{pipeline, "queue", 2};
  const auto work =
      start(pipeline.stage("work"), {}, {&queue}, [](Worker&, int) { compute(500us); });
  std::latch first_items{40};
  const auto started = std::chrono::steady_clock::now();
  const auto spinner = start(pipeline.stage("spinner"), {&queue}, {}, [&](Worker&, int item) {
    spin_on_device(2ms);
    if (item < 40) first_items.count_down();
  });
  first_items.wait();
  // A pass needs a number of items, so its length follows from their pace on this machine.
  const std::vector<SpinWait> found =
      pipeline.find_spin_waits(8 * (std::chrono::steady_clock::now() - started));
  queue.close();
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].stage, "spinner");
  const Result result = pipeline.finish();
  EXPECT_GT(of_stage(result, "spinner", "spinning_percent"), 0);
  EXPECT_THAT(to_console(result), HasSubstr("A diagnostic pass found"));
}

TEST(Probes, SplitTheCpuOfOneThreadBetweenItsStages) {
  Pipeline pipeline{"pool", silent};
  const Stage computing = pipeline.stage("computing", "cpu");
  const Stage sleeping = pipeline.stage("sleeping", "cpu");
  std::map<const Stage*, double> billed;
  std::jthread([&] {
    for (int round = 0; round < 50; ++round) {
      for (const Stage* stage : {&computing, &sleeping}) {
        const auto item = stage->worker().item();
        billed[stage] += cpu_seconds_of(stage == &computing ? compute : sleep, 500us);
      }
    }
  }).join();
  const Result result = pipeline.finish();
  EXPECT_NEAR(of_stage(result, "computing", "cpu_seconds"), billed[&computing], 0.005);
  EXPECT_NEAR(of_stage(result, "sleeping", "cpu_seconds"), billed[&sleeping], 0.005);
  EXPECT_EQ(named(result, "stages", "sleeping").at("pool").text(), "cpu");
}

TEST(Probes, BillAHelperThreadOnceAndAWorkerNeverTwice) {
  Pipeline pipeline{"helped", silent};
  const Stage stage = pipeline.stage("stage");
  std::atomic<double> billed = 0;
  const auto task = [&] {
    const Helper outer{stage};
    const Helper inner{stage};
    billed += cpu_seconds_of(compute, 20ms);
  };
  Worker worker{stage};
  {
    const auto item = worker.item();
    const std::jthread helper(task);
    task();
  }
  EXPECT_NEAR(of_stage(pipeline.finish(), "stage", "cpu_seconds"), billed, 0.006);
}

TEST(Probes, CountEveryFastItemAndSayThatTheyWereSampled) {
  const auto registry = registry_of_faster_machine(always_sampled);
  Worker worker{Stage{registry->stage("stage", "")}};
  for (int turn = 0; turn < 1'000'000; ++turn) const auto item = worker.item();
  { const auto batch = worker.item(10); }
  { worker.item().set_count(0); }
  const Result result = result_of(*registry);
  EXPECT_EQ(of_stage(result, "stage", "items"), 1'000'010);
  EXPECT_EQ(named(result, "stages", "stage").at("item_times").text(), "sampled");
}

TEST(Probes, KeepTheBooksOfAQueueThatDrops) {
  Pipeline pipeline{"lossy", silent};
  const Channel channel = pipeline.channel("slot", 2);
  Worker producer{pipeline.stage("producer")};
  Worker consumer{pipeline.stage("consumer")};
  const Output out = producer.output(channel);
  const Input in = consumer.input(channel);
  for (const bool fits : {true, true, false}) out.push_or_drop([&] { return fits; });
  out.evicted();
  EXPECT_EQ(in.pop([] { return 0; }), 0);
  EXPECT_FALSE(in.pop([] { return std::optional<int>{}; }));
  EXPECT_FALSE(in.pop([] { return std::unique_ptr<int>{}; }));
  EXPECT_THROW(in.pop([] { throw std::runtime_error("closed"); }), std::runtime_error);
  const Result result = pipeline.finish();
  EXPECT_EQ(of_channel(result, "slot", "pushes"), 2);
  EXPECT_EQ(of_channel(result, "slot", "pops"), 1);
  EXPECT_EQ(of_channel(result, "slot", "drops"), 2);
  EXPECT_EQ(of_channel(result, "slot", "overflows"), 1);
}

TEST(Probes, CountPollingAsStarvedButNotADrainInsideAnItem) {
  Pipeline pipeline{"polling", silent};
  Worker worker{pipeline.stage("stage")};
  const Input in = worker.input(pipeline.channel("in", 8));
  for (int polls = 0; !in.try_pop([&] { return polls == 40; }); ++polls) sleep(1ms);
  {
    const auto item = worker.item();
    EXPECT_FALSE(in.try_pop([] { return false; }));
    sleep(10ms);
  }
  const Result result = pipeline.finish();
  EXPECT_GE(of_stage(result, "stage", "starved_seconds"), 0.03);
  EXPECT_GE(of_stage(result, "stage", "working_seconds"), 0.0099);
  EXPECT_EQ(of_channel(result, "in", "pops"), 1);
}

TEST(Probes, LeaveTheReportToTheParentOfAFork) {
  std::optional<Pipeline> pipeline{std::in_place, "parent", silent};
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    pipeline.reset();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Probes, HoldNoMoreMemoryAsThreadsComeAndGo) {
  Pipeline pipeline{"churn", {.sampling_interval = 10s, .console = false}};
  const Stage stage = pipeline.stage("stage", "pool");
  const auto heap_after = [&](int threads) {
    while (threads-- > 0) std::jthread([&] { const auto item = stage.worker().item(); }).join();
    return mallinfo2().uordblks;
  };
  const std::size_t before = heap_after(20);
  // A worker takes 50 KiB. The stage's histogram may yet grow, by 8 KiB for each doubling.
  EXPECT_LT(heap_after(200), before + (400 << 10));
  EXPECT_EQ(of_stage(pipeline.finish(), "stage", "items"), 220);
}

TEST(Probes, LetAWorkerOutliveItsPipeline) {
  std::optional<Pipeline> pipeline{std::in_place, "short", silent};
  Worker worker{pipeline->stage("stage")};
  const Input in = worker.input(pipeline->channel("in", 1));
  pipeline.reset();
  EXPECT_EQ(in.pop([&] {
    const auto item = worker.item();
    return 7;
  }),
            7);
}

TEST(Probes, RefuseWhatCannotBeMeant) {
  EXPECT_THROW((Pipeline{"", silent}), InputError);
  EXPECT_THROW((Pipeline{"p", {.sampling_interval = 0s}}), InputError);
  EXPECT_THROW((Pipeline{"p", {.file = "report.txt"}}), InputError);
  EXPECT_THROW((Pipeline{"p", {.file = "/no/such/folder/report.json"}}), InputError);
  EXPECT_THROW((Pipeline{"p", {.stall_after = -1s}}), InputError);
  EXPECT_THROW((Pipeline{"p", {.stall_signal = SIGKILL}}), InputError);
  Pipeline pipeline{"p", silent};
  Pipeline other{"other", silent};
  pipeline.channel("queue", 1);
  EXPECT_THROW(pipeline.channel("queue", 2), InputError);
  Worker worker{pipeline.stage("stage", "one")};
  EXPECT_THROW(pipeline.stage("stage", "two"), InputError);
  EXPECT_THROW(static_cast<void>(worker.input(other.channel("queue", 1))), InputError);
  EXPECT_NE(other.finish().runs.at(0).status, Status::valid);
}

TEST(Probes, WriteTheFileWhileTheyRun) {
  const std::string file = testing::TempDir() + "probes-" + std::to_string(getpid()) + ".json";
  {
    Pipeline pipeline{"live", {.console = false, .file = file, .report_every = 20ms}};
    Worker worker{pipeline.stage("stage")};
    for (int tries = 0; tries < 5000 && !std::filesystem::exists(file); ++tries) {
      const auto item = worker.item();
      sleep(2ms);
    }
    EXPECT_EQ(load_result(file).runs.at(0).name, "live");
    const auto last = worker.item(1'000'000);
  }
  EXPECT_GE(of_stage(load_result(file), "stage", "items"), 1'000'000);
  std::filesystem::remove(file);
}

TEST(ProbedStall, TheWatchdogNamesTheCycleOfAForkAndAJoin) {
  std::promise<std::string> given;
  std::once_flag once;
  const auto keep = [&](const std::string& report) {
    if (report.starts_with("Deadlock")) std::call_once(once, [&] { given.set_value(report); });
  };
  Pipeline pipeline{"diamond", {.console = false, .stall_after = 100ms, .on_stall = keep}};
  Queue every{pipeline, "every", 2};
  Queue rare{pipeline, "rare", 2};
  Queue joined{pipeline, "joined", 2};
  const auto sink = start(pipeline.stage("sink"), {&joined}, {}, nothing);
  const auto fork = start(pipeline.stage("fork"), {}, {&every}, [&](Worker& worker, int) {
    static_cast<void>(worker.output(rare.channel));
  });
  const auto join = start(pipeline.stage("join"), {&every, &rare}, {&joined}, nothing);
  std::future<std::string> report = given.get_future();
  const bool came = report.wait_for(20s) == std::future_status::ready;
  const Result result = pipeline.finish();
  every.close();
  rare.close();
  ASSERT_TRUE(came);
  EXPECT_THAT(report.get(), AnyOf(StartsWith("Deadlock: fork → join → fork."),
                                  StartsWith("Deadlock: join → fork → join.")));
  EXPECT_THAT(to_console(result), HasSubstr("The run stalled. Deadlock"));
  EXPECT_EQ(result.runs[0].details.find("verdict"), nullptr);
}

TEST(ProbedStall, ASignalFindsThatInputIsMerelySlow) {
  std::promise<std::string> given;
  const auto keep = [&](const std::string& report) { given.set_value(report); };
  {
    Pipeline pipeline{"slow", {.console = false, .stall_signal = SIGUSR2, .on_stall = keep}};
    Worker camera{pipeline.stage("camera")};
    Worker detect{pipeline.stage("detect")};
    static_cast<void>(camera.output(pipeline.channel("frames", 4)));
    const StateScope wait = detect.input(pipeline.channel("frames", 4)).waiting();
    raise(SIGUSR2);
    EXPECT_THAT(given.get_future().get(), StartsWith("No deadlock: camera has waited"));
  }
  EXPECT_EQ(signal(SIGUSR2, SIG_DFL), SIG_DFL);
}

TEST(ProbedStall, ACallFindsALostWakeUp) {
  Pipeline pipeline{"lost", silent};
  Queue queue{pipeline, "queue", 2};
  queue.loses_wake_ups = true;
  pipeline.stage("consumer").set_wake_flags(false, false);
  const auto consumer = start(pipeline.stage("consumer"), {&queue}, {}, nothing);
  while (!queue.has_had_a_pop()) sleep(1ms);
  const auto producer = start(pipeline.stage("producer"), {}, {&queue}, nothing);
  const std::string report = report_once(pipeline, "Lost wake-up");
  queue.close();
  EXPECT_THAT(report, StartsWith("Lost wake-up: consumer has been asleep"));
  EXPECT_THAT(report, HasSubstr("never sent"));
}

TEST(CProbes, CountAsTheCppOnesDo) {
  const weir_pipeline_options options{.silent = 1};
  weir_pipeline* pipeline = weir_pipeline_open("c", &options);
  weir_stage* stage = weir_pipeline_stage(pipeline, "stage", nullptr);
  weir_worker* worker = weir_worker_open(stage);
  const weir_port out = weir_worker_output(worker, weir_pipeline_channel(pipeline, "out", 8));
  weir_pipeline_text_parameter(pipeline, "codec", "av1");
  weir_item_begin(worker);
  weir_wait_begin(out);
  sleep(10ms);
  weir_wait_end(worker);
  weir_pushed(out, 3, 300);
  weir_dropped(out, 1);
  sleep(5ms);
  weir_item_end(worker, 4);
  weir_worker_close(worker);

  const std::unique_ptr<char, decltype(&free)> json{weir_pipeline_json(pipeline), free};
  const Result result = from_json(json.get());
  EXPECT_EQ(of_stage(result, "stage", "items"), 4);
  EXPECT_GE(of_stage(result, "stage", "blocked_seconds"), 0.0099);
  EXPECT_GE(of_stage(result, "stage", "working_seconds"), 0.0049);
  EXPECT_EQ(of_channel(result, "out", "bytes"), 300);
  EXPECT_EQ(of_channel(result, "out", "drops"), 1);
  EXPECT_EQ(result.runs[0].parameters.at("codec").text(), "av1");
  EXPECT_EQ(weir_pipeline_close(pipeline), 0);
}

TEST(CProbes, KeepTheFirstErrorAndStaySafeToUse) {
  const weir_pipeline_options options{.sampling_interval = -1};
  weir_pipeline* pipeline = weir_pipeline_open("c", &options);
  weir_worker* worker = weir_worker_open(weir_pipeline_stage(pipeline, nullptr, nullptr));
  const weir_port in = weir_worker_input(worker, weir_pipeline_channel(pipeline, "in", 1));
  weir_wait_begin(in);
  weir_wait_end(worker);
  weir_popped(in, 1);
  weir_item_begin(worker);
  weir_arrived(worker, weir_stamp{1, 1});
  weir_item_end(worker, 1);
  weir_worker_close(worker);
  EXPECT_EQ(weir_pipeline_json(pipeline), nullptr);
  EXPECT_THAT(weir_pipeline_error(pipeline), HasSubstr("sampling interval"));
  EXPECT_EQ(weir_pipeline_close(pipeline), 2);
}

}  // namespace
}  // namespace weir::probed
