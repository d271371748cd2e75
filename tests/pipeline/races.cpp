// Uses every part of the probes from many threads at once, for ThreadSanitizer to watch.

#include <atomic>
#include <csignal>
#include <cstdio>

#include "pipeline/probed_threads.hpp"
#include "pipeline/probes/sampling.hpp"

namespace weir::probed {
namespace {

using namespace std::chrono_literals;

/// Ends empty items for as long as it lives.
class FastStage {
 public:
  explicit FastStage(Stage stage)
      : thread_([this, stage](const std::stop_token& stop) {
          Worker worker{stage};
          while (!stop.stop_requested()) {
            const auto item = worker.item();
            worker.arrived(worker.stamp());
            items_.store(items() + 1, std::memory_order_relaxed);
          }
        }) {}

  /// Relaxed, so that it orders nothing and hides no race.
  [[nodiscard]] std::uint64_t items() const { return items_.load(std::memory_order_relaxed); }
  double finish() {
    thread_ = {};
    return static_cast<double>(items());
  }

 private:
  std::atomic<std::uint64_t> items_ = 0;
  std::jthread thread_;
};

void expect(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

/// Reads a fast stage while it runs, and tells whether its items were sampled.
bool read_a_fast_stage(double speed_up) {
  const auto registry = registry_of_faster_machine(speed_up);
  FastStage fast{Stage{registry->stage("fast", "")}};
  probes::Sampling sampling{200us};
  // Sampling begins after 256 items at the earliest.
  for (int readings = 0; readings<20; readings += fast.items()> 2000 ? 1 : 0) {
    sampling.tick(*registry);
    static_cast<void>(registry->recording());
    sleep(200us);
  }
  const double items = fast.finish();
  const Result result = result_of(*registry);
  expect(of_stage(result, "fast", "items") == items, "a sampled stage's items were miscounted");
  return named(result, "stages", "fast").at("item_times").text() == "sampled";
}

void use_every_part() {
  Pipeline pipeline{"races",
                    {.sampling_interval = 200us,
                     .console = false,
                     .report_every = 100ms,
                     .stall_after = 10ms,
                     .stall_signal = SIGUSR1,
                     .on_stall = [](const std::string&) {}}};
  Queue queue{pipeline, "queue", 4};
  FastStage fast{pipeline.stage("fast")};
  std::atomic<int> worked = 0;
  {
    const auto source = start(pipeline.stage("source"), {}, {&queue},
                              [](Worker& worker, int) { worker.media(1ms); });
    const Work work = [&](Worker&, int) {
      compute(600us);
      worked.fetch_add(1, std::memory_order_relaxed);
    };
    const auto one = start(pipeline.stage("pair"), {&queue}, {}, work);
    const auto other = start(pipeline.stage("pair"), {&queue}, {}, work);
    const std::jthread churn([&](const std::stop_token& stop) {
      for (int round = 0; !stop.stop_requested(); ++round) {
        std::jthread([&] {
          const std::string name = "late " + std::to_string(round % 5);
          const Stage stage = pipeline.stage(name, "pool");
          stage.set_wake_flags(true, false);
          pipeline.configure("round", round);
          const Helper helper{pipeline.stage("pair")};
          const auto item = stage.worker().item();
          stage.worker().output(pipeline.channel(name, 1)).dropped();
          sleep(1ms);
        }).join();
      }
    });
    // The pass below tries only stages that have ended items.
    while (worked.load(std::memory_order_relaxed) < 20 || fast.items() == 0) sleep(1ms);
    static_cast<void>(pipeline.result());
    raise(SIGUSR1);
    pipeline.find_spin_waits(200ms);
    static_cast<void>(pipeline.stall_report());
    pipeline.report();
    queue.close();
  }
  const double items = fast.finish();
  expect(of_stage(pipeline.finish(), "fast", "items") == items, "fast items were miscounted");
}

}  // namespace
}  // namespace weir::probed

int main() try {
  using namespace weir::probed;
  use_every_part();
  // Sampled items take other paths than timed ones. Where the sanitiser leaves items only just fast
  // enough, those paths also meet the checkpoints.
  for (const double speed_up : {10, 100}) read_a_fast_stage(speed_up);
  expect(read_a_fast_stage(always_sampled), "the fast stage was never sampled");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
