// Uses every part of the probes from many threads at once, for ThreadSanitizer to watch.

#include <atomic>
#include <csignal>
#include <cstdio>

#include <weir/report.hpp>

#include "pipeline/probed_threads.hpp"

int main() try {
  using namespace std::chrono_literals;
  using namespace weir;
  using namespace weir::probed;

  Pipeline pipeline{"races",
                    {.sampling_interval = 200us,
                     .console = false,
                     .report_every = 100ms,
                     .stall_after = 10ms,
                     .stall_signal = SIGUSR1,
                     .on_stall = [](const std::string&) {}}};
  Queue queue{pipeline, "queue", 4};
  std::atomic<bool> stop = false;
  std::uint64_t fast_items = 0;
  {
    const auto source = start(pipeline.stage("source"), {}, {&queue},
                              [](Worker& worker, int) { worker.media(1ms); });
    const Work work = [](Worker&, int) { compute(600us); };
    const auto one = start(pipeline.stage("pair"), {&queue}, {}, work);
    const auto other = start(pipeline.stage("pair"), {&queue}, {}, work);
    const std::jthread fast([&] {
      Worker worker{pipeline.stage("fast")};
      for (; !stop; ++fast_items) {
        const auto item = worker.item();
        worker.arrived(worker.stamp());
      }
    });
    const std::jthread churn([&] {
      for (int round = 0; !stop; ++round) {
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
    // Fast items take other paths than slow ones, and both must be seen.
    const auto is_sampled = [&] {
      return to_json(pipeline.result()).find("\"sampled\"") != std::string::npos;
    };
    while (!is_sampled()) sleep(50ms);
    raise(SIGUSR1);
    pipeline.find_spin_waits(200ms);
    static_cast<void>(pipeline.stall_report());
    pipeline.report();
    stop = true;
    queue.close();
  }
  const double counted = of_stage(pipeline.finish(), "fast", "items");
  std::printf("%.0f fast items counted, of %lu\n", counted, fast_items);
  return counted == static_cast<double>(fast_items) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
