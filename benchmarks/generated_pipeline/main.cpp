// Runs the pipeline of one seed on real threads.
//
//     generated_pipeline describe SEED...            prints a line of JSON for each
//     generated_pipeline watch SEED                  under Weir's probes; prints the result
//     generated_pipeline time SEED [CHANGE NAME N]   with no probes, and a what-if's change made,
//                                                    to a capacity of N; prints the items a second

#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/pipeline.hpp>
#include <weir/report.hpp>
#include <weir/units.hpp>

#include "design.hpp"
#include "host/cpus.hpp"

namespace bottlenecks {
namespace {

using weir::Seconds;
using Clock = std::chrono::steady_clock;

/// Its items carry nothing, so it only counts them.
class BoundedQueue {
 public:
  explicit BoundedQueue(Queue design) : design_(design) {}

  bool push() {
    std::unique_lock lock{mutex_};
    if (design_.drops && fill_ == design_.capacity) return false;
    has_room_.wait(lock, [&] { return fill_ < design_.capacity; });
    ++fill_;
    has_item_.notify_one();
    return true;
  }

  /// False once it is closed and empty.
  bool pop() {
    std::unique_lock lock{mutex_};
    has_item_.wait(lock, [&] { return fill_ > 0 || closed_; });
    if (fill_ == 0) return false;
    --fill_;
    has_room_.notify_one();
    return true;
  }

  void close() {
    const std::scoped_lock lock{mutex_};
    closed_ = true;
    has_item_.notify_all();
  }

 private:
  Queue design_;
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_item_;
  std::size_t fill_ = 0;
  bool closed_ = false;
};

/// Timed waits end late by an amount that depends on what else runs, so later ones make it up.
class Labourer {
 public:
  void work(Seconds time, double cpu_share) {
    if (cpu_share > 0) {
      const Seconds until = weir::host::thread_cpu_time() + time * cpu_share;
      while (weir::host::thread_cpu_time() < until) {
      }
    }
    if (cpu_share == 1) return;
    const Seconds wait = time * (1 - cpu_share);
    const auto start = Clock::now();
    std::this_thread::sleep_for(wait - lateness_ / 8);
    lateness_ += Clock::now() - start - wait;
  }

 private:
  Seconds lateness_{};
};

void keep_to_cores(std::size_t count) {
  const std::vector<int> usable = weir::host::usable_cpus();
  cpu_set_t set{};
  for (std::size_t at = 0; at < std::min(count, usable.size()); ++at) {
    CPU_SET(static_cast<std::size_t>(usable[at]), &set);
  }
  if (sched_setaffinity(0, sizeof set, &set) != 0) throw weir::MeasureError("cannot set affinity");
}

class Trial {
 public:
  /// `pipeline` may be null.
  Trial(const Design& design, weir::Pipeline* pipeline)
      : design_(design),
        pipeline_(pipeline),
        progress_(design.stages.size()),
        tokens_({design.tokens}) {
    for (std::size_t token = 0; token < design.tokens; ++token) tokens_.push();
    for (const Queue& queue : design.queues) queues_.emplace_back(queue);
    if (pipeline == nullptr) return;
    if (design.tokens_are_marked) free_ = pipeline->channel("free", design.tokens);
    for (const Stage& stage : design.stages) pipeline->stage(stage.name);
    for (const Queue& queue : design.queues) {
      channels_.push_back(pipeline->channel(fmt::format("q{}", channels_.size()), queue.capacity));
    }
  }

  /// Returns the items delivered in a second.
  double run() {
    start_ = Clock::now();
    std::vector<std::jthread> threads;
    for (std::size_t stage = 0; stage < design_.stages.size(); ++stage) {
      for (int worker = 0; worker < design_.stages[stage].workers; ++worker) {
        threads.emplace_back([this, stage] { serve(design_.stages[stage], progress_[stage]); });
      }
    }
    threads.clear();
    return static_cast<double>(progress_.back().started) / Seconds{Clock::now() - start_}.count();
  }

 private:
  struct Progress {
    std::atomic<std::size_t> started{0};
    std::atomic<int> workers_ended{0};
  };
  using Probe = std::optional<weir::Worker>;

  /// Whether it got anything.
  bool take(const Stage& stage, Probe& probe) {
    std::size_t taken = 0;
    for (const std::size_t input : stage.inputs) {
      const auto pop = [&] { return queues_[input].pop(); };
      taken = 0;
      while (taken < stage.batch && (probe ? probe->input(channels_[input]).pop(pop) : pop()))
        ++taken;
    }
    return taken > 0;
  }

  void give(std::size_t output, Probe& probe) {
    const auto push = [&] { return queues_[output].push(); };
    if (!probe) {
      push();
    } else if (const weir::Output out = probe->output(channels_[output]); !out.push(push)) {
      out.dropped();
    }
  }

  void take_token(Probe& probe) {
    const auto pop = [&] { return tokens_.pop(); };
    probe&& free_ ? probe->input(*free_).pop(pop) : pop();
  }

  void give_token(Probe& probe) {
    const auto push = [&] { return tokens_.push(); };
    probe&& free_ ? probe->output(*free_).push(push) : push();
  }

  void work(const Stage& stage, Seconds time, Labourer& labourer) {
    labourer.work(time * (1 - stage.locked_share), stage.cpu_share);
    if (stage.locked_share == 0) return;
    std::mutex own;
    const std::scoped_lock lock{design_.shares_lock ? lock_ : own};
    labourer.work(time * stage.locked_share, stage.cpu_share);
  }

  void serve(const Stage& stage, Progress& progress) {
    Probe probe;
    if (pipeline_ != nullptr) probe.emplace(pipeline_->stage(stage.name));
    Labourer labourer;
    const bool gives_tokens = design_.tokens > 0 && &stage == &design_.stages[design_.giver];
    if (gives_tokens && probe && free_) probe->output(*free_).pushed(design_.tokens);

    while (stage.inputs.empty() || take(stage, probe)) {
      const std::size_t number = progress.started++;
      if (stage.inputs.empty() && number >= stage.seconds.size()) break;
      // With more workers, a last batch may be split in two.
      const std::size_t piece = number % stage.seconds.size();
      if (stage.interval > 0) {
        std::this_thread::sleep_until(start_ +
                                      Seconds{stage.interval * static_cast<double>(piece)});
      }
      if (design_.tokens > 0 && stage.inputs.empty()) take_token(probe);
      const Seconds time{stage.seconds[piece]};
      if (probe) {
        const auto item = probe->item();
        work(stage, time, labourer);
      } else {
        work(stage, time, labourer);
      }
      if (gives_tokens) give_token(probe);
      for (const std::size_t output : stage.outputs) {
        for (std::size_t count = 0; count < stage.gives[piece]; ++count) give(output, probe);
      }
    }
    if (++progress.workers_ended < stage.workers) return;
    for (const std::size_t output : stage.outputs) queues_[output].close();
  }

  const Design& design_;
  weir::Pipeline* pipeline_;

  std::vector<weir::Channel> channels_;
  std::deque<BoundedQueue> queues_;
  std::vector<Progress> progress_;
  BoundedQueue tokens_;
  std::optional<weir::Channel> free_;
  std::mutex lock_;
  Clock::time_point start_;
};

void apply(Design& design, const std::string& change, const std::string& name,
           std::size_t capacity) {
  if (change == "deeper_queue") {
    design.queues.at(weir::parse_count(name.substr(1))).capacity = capacity;
    return;
  }
  if (change == "larger_pool" || change == "more_tokens") {
    design.tokens = capacity;
    return;
  }
  if (change == "unshared_lock") {
    design.shares_lock = false;
    return;
  }
  const auto stage = std::ranges::find(design.stages, name, &Stage::name);
  if (stage == design.stages.end()) throw weir::InputError("there is no stage " + name);
  if (change == "another_worker") {
    ++stage->workers;
  } else if (change == "faster_20_percent" || change == "twice_as_fast") {
    for (double& seconds : stage->seconds) seconds /= change == "twice_as_fast" ? 2 : 1.2;
  } else {
    throw weir::InputError("there is no change " + change);
  }
}

void describe(std::uint64_t seed) {
  const Design drawn = design(seed);
  std::vector<std::string> names;
  for (const Stage& stage : drawn.stages) names.push_back(stage.name);
  fmt::print(
      "{{\"seed\": {}, \"family\": \"{}\", \"cpu\": {}, \"tokens\": {}, \"stages\": [\"{}\"]}}\n",
      seed, drawn.family, drawn.cores > 0 ? 2 : drawn.cpu, drawn.tokens,
      fmt::join(names, "\", \""));
}

}  // namespace
}  // namespace bottlenecks

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 2 || (words[0] != "describe" && words[0] != "watch" && words[0] != "time")) {
    throw weir::InputError("expected: describe SEED... | watch SEED | time SEED [CHANGE NAME N]");
  }
  if (words[0] == "describe") {
    for (std::size_t at = 1; at < words.size(); ++at) {
      bottlenecks::describe(weir::parse_count(words[at]));
    }
    return 0;
  }
  bottlenecks::Design design = bottlenecks::design(weir::parse_count(words[1]));
  // By default the kernel may end each timed wait 50 µs late.
  prctl(PR_SET_TIMERSLACK, 1);
  if (design.cores > 0) bottlenecks::keep_to_cores(design.cores);
  if (words[0] == "time") {
    if (words.size() > 2) {
      const std::size_t capacity = words.size() > 4 ? weir::parse_count(words[4]) : 0;
      bottlenecks::apply(design, words[2], words.at(3), capacity);
    }
    fmt::print("{}\n", bottlenecks::Trial{design, nullptr}.run());
    return 0;
  }
  weir::Pipeline pipeline{design.family, {.console = false}};
  pipeline.configure("true_items_per_second", bottlenecks::Trial{design, &pipeline}.run());
  fmt::print("{}", weir::to_json(pipeline.finish()));
} catch (const std::exception& error) {
  std::fprintf(stderr, "generated_pipeline: %s\n", error.what());
  return 2;
}
