// What the pipeline probes cost, and whether their means are true. probes.py gives it an order on
// each line of its input, and it answers with a line of figures.

#include <algorithm>
#include <cstdio>
#include <functional>
#include <future>
#include <iostream>
#include <latch>
#include <map>
#include <thread>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <readerwriterqueue/readerwritercircularbuffer.h>

#include <weir/pipeline_moodycamel.hpp>

#include "c_loop.h"
#include "core/median_of.hpp"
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

double item_cost(const std::string& kind) {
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
  const std::map<std::string, std::function<void(std::uint64_t)>> loops{
      {"c++", looped([&] { const auto item = worker.item(); })},
      {"c", [&](std::uint64_t count) { run_c_items(c_worker, count); }},
      {"pool", looped([&] { const auto item = pooled.worker().item(); })},
      {"ports", looped([&] {
         in.pop([] {});
         const auto item = middle.item();
         out.push([] {}, 64);
       })},
      {"clock", looped([&] { static_cast<void>(clock.now() - clock.now()); })},
  };
  constexpr std::uint64_t count = 500'000;
  const auto& loop = loops.at(kind);
  // A worker times its first items, as it cannot know that they are fast.
  loop(count / 10);
  const double each = time_ns([&] { loop(count); }) / count;
  weir_worker_close(c_worker);
  weir_pipeline_close(c_pipeline);
  return each;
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

/// In seconds. `probes` is none, usual or timing-all.
double two_stages(const std::string& probes, Seconds item, Seconds length) {
  const auto items = static_cast<std::uint64_t>(length / item);
  if (probes == "none") return run_two_stages(nullptr, items, steps_for(item)) * 1e-9;
  Pipeline pipeline{"slowdown", {.console = false, .sample_busy_stages = probes == "usual"}};
  return run_two_stages(&pipeline, items, steps_for(item)) * 1e-9;
}

/// The mean time of an item by the probes, and by timing the same work with nothing around it.
/// Each item follows a short wait, and every `period`th is slow.
std::vector<double> means(Seconds usual_work, std::uint64_t period, Seconds slow_work) {
  const Seconds mean_work = usual_work + (slow_work - usual_work) / period;
  const std::uint64_t items = static_cast<std::uint64_t>(500ms / (300ns + mean_work));
  const std::uint64_t wait = steps_for(300ns);
  const std::uint64_t usual = steps_for(usual_work);
  const std::uint64_t slow = steps_for(slow_work);
  std::uint64_t number = 0;
  const auto work = [&] { multiply(++number % period == 0 ? slow : usual); };
  const auto waiting = [&] { multiply(wait); };
  const double both = time_ns([&] { repeat(items, [&] { waiting(), work(); }); });
  const std::uint64_t slow_items = items / period;
  const auto all_work = static_cast<double>(usual * items + (slow - usual) * slow_items);
  const double truth =
      both / (all_work + static_cast<double>(wait * items)) * all_work / static_cast<double>(items);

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
  return {stage.at("metrics").fields().at("item_mean_ns").number(), truth};
}

/// Anonymous bytes. It samples fifty times as often as usual, and each thread has a thousand items.
double memory_after(std::uint64_t threads) {
  Pipeline pipeline{"memory", {.sampling_interval = 100us, .console = false}};
  const Stage stage = pipeline.stage("stage");
  const Channel channel = pipeline.channel("out", 8);
  repeat(threads, [&] {
    std::jthread([&] {
      Worker worker{stage};
      const Output out = worker.output(channel);
      repeat(1000, [&] {
        const auto item = worker.item();
        out.pushed();
      });
    }).join();
  });
  const std::string status = host::read_kernel_file("/proc/self/status").value_or("");
  return 1024 * std::stod(status.substr(status.find("RssAnon:") + 8));
}

template <class Word>
Word next() {
  Word word{};
  if (!(std::cin >> word)) throw InputError("an order was cut short");
  return word;
}

std::vector<double> obey(const std::string& order) {
  if (order == "item") return {item_cost(next<std::string>())};
  if (order == "memory") return {memory_after(next<std::uint64_t>())};
  const Seconds item{next<double>()};
  if (order == "stages") {
    const Seconds length{next<double>()};
    return {two_stages(next<std::string>(), item, length)};
  }
  if (order != "means") throw InputError("the orders are item, stages, means and memory");
  const auto period = next<std::uint64_t>();
  return means(item, period, Seconds{next<double>()});
}

}  // namespace

int main() try {
  for (std::string order; std::cin >> order;) {
    fmt::print("{}\n", fmt::join(obey(order), " "));
    std::fflush(stdout);
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "probe_costs: {}\n", error.what());
  return 2;
}
