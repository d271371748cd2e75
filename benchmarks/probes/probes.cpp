// What the pipeline probes cost, and whether their means are true.
//
//     probe_costs [item|slowdown|means|memory]...
//
// With TRACY_ENABLE defined, and Tracy's headers and library given, `item` times a Tracy zone too.

#include <algorithm>
#include <functional>
#include <future>
#include <latch>
#include <map>
#include <thread>
#include <vector>

#include <fmt/core.h>
#include <readerwriterqueue/readerwritercircularbuffer.h>
#ifdef TRACY_ENABLE
#include <tracy/Tracy.hpp>
#endif

#include <weir/pipeline_moodycamel.hpp>
#include <weir/statistics.hpp>
#include <weir/units.hpp>

#include "c_loop.h"
#include "host/cpus.hpp"
#include "host/kernel_file.hpp"

namespace {

using namespace std::chrono_literals;
using namespace weir;

const PipelineOptions silent{.console = false};

template <class Work>
double time_ns(Work work) {
  const Clock& clock = Clock::get();
  const Instant start = clock.now();
  work();
  return clock.nanoseconds(clock.now() - start);
}

double median_of(std::vector<double> figures) {
  std::ranges::sort(figures);
  return median(figures);
}

void barrier() { asm volatile("" : : : "memory"); }

/// A chain of multiplications, which takes the same time on every run.
[[gnu::noinline]] void multiply(std::uint64_t steps) {
  std::uint64_t value = 3;
  for (; steps > 0; --steps) {
    value *= value;
    asm volatile("" : "+r"(value));
  }
}

std::uint64_t steps_for(Seconds time) {
  static const double ns_per_step = [] {
    std::vector<double> times(21);
    std::ranges::generate(times, [] { return time_ns([] { multiply(1'000'000); }) / 1'000'000; });
    return median_of(times);
  }();
  return static_cast<std::uint64_t>(time.count() * 1e9 / ns_per_step);
}

template <class Body>
[[gnu::noinline]] void repeat(std::uint64_t count, Body body) {
  for (; count > 0; --count) body();
}

void item_cost() {
  Pipeline pipeline{"cost", silent};
  const Stage pooled = pipeline.stage("pooled", "pool");
  Worker worker{pipeline.stage("alone")};
  Worker middle{pipeline.stage("middle")};
  const Input in = middle.input(pipeline.channel("in", 8));
  const Output out = middle.output(pipeline.channel("out", 8));
  const weir_pipeline_options options{.silent = 1};
  weir_pipeline* c_pipeline = weir_pipeline_open("cost", &options);
  weir_worker* c_worker = weir_worker_open(weir_pipeline_stage(c_pipeline, "alone", nullptr));
  const Clock& clock = Clock::get();

  const auto looped = [](auto body) { return [=](std::uint64_t count) { repeat(count, body); }; };
  const std::vector<std::pair<const char*, std::function<void(std::uint64_t)>>> loops{
      {"the loop alone", looped([] { barrier(); })},
      {"an item, C++", looped([&] { const auto item = worker.item(); })},
      {"an item, C", [&](std::uint64_t count) { run_c_items(c_worker, count); }},
      {"an item in a pool", looped([&] { const auto item = pooled.worker().item(); })},
      {"a pop, an item and a push", looped([&] {
         in.pop([] {});
         const auto item = middle.item();
         out.push([] {}, 64);
       })},
      {"two readings of the clock", looped([&] { static_cast<void>(clock.now() - clock.now()); })},
#ifdef TRACY_ENABLE
      {"a Tracy zone", looped([] { ZoneScoped; })},
#endif
  };
  constexpr std::uint64_t count = 500'000;
  std::vector<std::vector<double>> times(loops.size());
  for (int round = 0; round < 21; ++round) {
    for (std::size_t index = 0; index < loops.size(); ++index) {
      // A worker that has sat idle times its next items, as it cannot know that they are fast.
      loops[index].second(count / 10);
      times[index].push_back(time_ns([&] { loops[index].second(count); }) / count);
    }
  }
  for (std::size_t index = 0; index < loops.size(); ++index) {
    fmt::print("{:28} {:6.2f} ns\n", loops[index].first, median_of(times[index]));
  }
  weir_worker_close(c_worker);
  weir_pipeline_close(c_pipeline);
}

/// Two stages, a core each; the time of the second one's loop. With no `pipeline` there are no
/// probes, and no sampler.
double run_two_stages(Pipeline* pipeline, std::uint64_t items, std::uint64_t steps) {
  constexpr std::size_t depth = 1024;
  moodycamel::BlockingReaderWriterCircularBuffer<std::uint64_t> queue(depth);
  static const std::vector<int> cpus = host::usable_cpus();
  std::latch ready{2};
  const auto run_on = [&](int cpu, auto body) {
    host::pin_this_thread(cpu);
    ready.arrive_and_wait();
    return time_ns([&] { repeat(items, body); });
  };
  const auto produce = [&] {
    if (pipeline == nullptr) {
      return run_on(cpus.front(), [&] {
        multiply(steps);
        queue.wait_enqueue(steps);
      });
    }
    Worker worker{pipeline->stage("produce")};
    const Output out = worker.output(pipeline->channel("queue", depth));
    return run_on(cpus.front(), [&] {
      const auto item = worker.item();
      multiply(steps);
      push(out, queue, steps, sizeof steps);
    });
  };
  const auto consume = [&] {
    std::uint64_t taken = 0;
    if (pipeline == nullptr) {
      return run_on(cpus.back(), [&] {
        queue.wait_dequeue(taken);
        multiply(taken);
      });
    }
    Worker worker{pipeline->stage("consume")};
    const Input in = worker.input(pipeline->channel("queue", depth));
    return run_on(cpus.back(), [&] {
      pop(in, queue, taken);
      const auto item = worker.item();
      multiply(taken);
    });
  };
  const std::jthread producer(produce);
  return std::async(std::launch::async, consume).get();
}

/// Probed time ÷ plain time, for one pair of runs.
double slowdown_of_pair(Seconds item, bool probed_first) {
  const auto items = static_cast<std::uint64_t>(30ms / item);
  const auto run = [&](Pipeline* pipeline) {
    return run_two_stages(pipeline, items, steps_for(item));
  };
  const auto run_probed = [&] {
    Pipeline pipeline{"slowdown", silent};
    return run(&pipeline);
  };
  const double first = probed_first ? run_probed() : run(nullptr);
  return probed_first ? first / run(nullptr) : run_probed() / first;
}

/// Interruptions spoil single pairs, so the interval is over the medians of groups.
void slowdown() {
  for (const Seconds item : {1us, 3us, 20us}) {
    std::vector<double> percents(10);
    std::ranges::generate(percents, [&] {
      std::vector<double> ratios(14);
      for (std::size_t pair = 0; pair < ratios.size(); ++pair) {
        ratios[pair] = slowdown_of_pair(item, pair % 2 == 0);
      }
      return 100 * (median_of(ratios) - 1);
    });
    const Interval interval = mean_interval(percents).value_or(Interval{});
    fmt::print("items of {}: slower by {:.2f}% ({:.2f}% to {:.2f}%)\n", to_string(item),
               mean(percents), interval.low, interval.high);
  }
}

/// Each item has a wait and some work. The truth is the same work, timed with nothing around it.
void true_means() {
  struct Shape {
    const char* name;
    Seconds wait;
    Seconds work;
    std::uint64_t period;
    Seconds slow_work;
  };
  for (const Shape& shape : {Shape{"even, 300 ns", 300ns, 300ns, 1, 300ns},
                             Shape{"every 64th takes 10 µs", 300ns, 300ns, 64, 10us},
                             Shape{"every 5,000th takes 1 ms", 300ns, 300ns, 5000, 1ms},
                             Shape{"even, 5 µs", 300ns, 5us, 1, 5us}}) {
    const std::uint64_t items = shape.work < 1us ? 1'000'000 : 100'000;
    const std::uint64_t wait = steps_for(shape.wait);
    const std::uint64_t usual = steps_for(shape.work);
    const std::uint64_t slow = steps_for(shape.slow_work);
    std::uint64_t number = 0;
    const auto work = [&] { multiply(++number % shape.period == 0 ? slow : usual); };
    const auto waiting = [&] { multiply(wait); };
    const double both = time_ns([&] { repeat(items, [&] { waiting(), work(); }); });
    const std::uint64_t slow_items = items / shape.period;
    const auto all_work = static_cast<double>(usual * items + (slow - usual) * slow_items);
    const double truth = both / (all_work + static_cast<double>(wait * items)) * all_work /
                         static_cast<double>(items);

    Pipeline pipeline{"means", silent};
    Worker worker{pipeline.stage("stage")};
    const Input in = worker.input(pipeline.channel("in", 1));
    repeat(items, [&] {
      in.pop(waiting);
      const auto item = worker.item();
      work();
    });
    const Result result = pipeline.finish();
    const Fields& stage = result.runs[0].details.at("stages").list()[0].fields();
    const double mean = stage.at("metrics").fields().at("item_mean_ns").number();
    fmt::print("{:26} mean {:.0f} ns, truly {:.0f} ns: {:+.1f}%\n", shape.name, mean, truth,
               100 * (mean / truth - 1));
  }
}

/// Samples fifty times as often as usual, with a new thread for every thousand items.
void memory() {
  Pipeline pipeline{"memory", {.sampling_interval = 100us, .console = false}};
  const Stage stage = pipeline.stage("stage");
  const Channel channel = pipeline.channel("out", 8);
  int threads = 0;
  for (const int until : {1000, 10'000, 100'000}) {
    for (; threads < until; ++threads) {
      std::jthread([&] {
        Worker worker{stage};
        const Output out = worker.output(channel);
        repeat(1000, [&] {
          const auto item = worker.item();
          out.pushed();
        });
      }).join();
    }
    const std::string status = host::read_kernel_file("/proc/self/status").value_or("");
    fmt::print("after {:6} threads: {} KiB of anonymous memory\n", threads,
               std::stol(status.substr(status.find("RssAnon:") + 8)));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)()> parts{
      {"item", item_cost}, {"slowdown", slowdown}, {"means", true_means}, {"memory", memory}};
  std::vector<std::string> chosen(argv + 1, argv + argc);
  if (chosen.empty()) chosen = {"memory", "item", "slowdown", "means"};
  for (const std::string& name : chosen) {
    if (!parts.contains(name)) throw InputError("the parts are item, slowdown, means and memory");
    parts.at(name)();
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "probe_costs: {}\n", error.what());
  return 2;
}
