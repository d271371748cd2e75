#include "design.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <boost/random/lognormal_distribution.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <boost/random/uniform_real_distribution.hpp>

namespace bottlenecks {
namespace {

constexpr std::array families{
    "chain",        "near-balanced", "join",  "filter",     "expander",    "batching",
    "replicated",   "bursty",        "lossy", "capacity-1", "deep-queues", "shifting-load",
    "scarce-cores", "rate-limited",  "lock",  "pool",       "tokens",      "taking-turns"};
constexpr std::size_t stage_count = 5;
/// What a stage with a load of 1 takes for each of the source's items.
constexpr double unit_seconds = 3e-3;

/// What is drawn for a stage before its times are.
struct Habits {
  double load = 1;
  /// The standard deviation of its times, over their mean.
  double spread = 0;
  /// Items out for each piece of work, on average.
  double yield = 1;
  /// Its times are this many times longer during a burst.
  double burst = 1;
  /// It does most of its work in one piece of so many, as a compressor does for each block.
  std::size_t block = 1;
  /// Its load is multiplied by the first early in the run, and by the second late.
  std::array<double, 2> shift{1, 1};
};

class Designer {
 public:
  explicit Designer(std::uint64_t seed) : random_(seed) {
    made_.family = families.at(seed % families.size());
  }

  Design draw() {
    draw_graph();
    draw_family();
    if (made_.cores == 0 && between(0, 1) < 0.2) draw_cpu_stages();
    std::vector<std::size_t> carried(made_.queues.size());
    for (std::size_t index = 0; index < stage_count; ++index) {
      Stage& stage = made_.stages[index];
      const std::size_t items = stage.inputs.empty() ? items_ : carried[stage.inputs.front()];
      draw_work(stage, habits_.at(index), (items + stage.batch - 1) / stage.batch);
      for (const std::size_t output : stage.outputs) {
        carried[output] = std::accumulate(stage.gives.begin(), stage.gives.end(), std::size_t{0});
      }
      made_.cpu += stage.cpu_share * habits_.at(index).load * stage.workers;
    }
    return made_;
  }

 private:
  [[nodiscard]] bool is(const char* family) const { return made_.family == family; }
  double between(double low, double high) {
    return boost::random::uniform_real_distribution<>{low, high}(random_);
  }
  std::size_t below(std::size_t count) { return random_() % count; }
  std::size_t inner_stage() { return 1 + below(stage_count - 2); }

  void connect(std::size_t from, std::size_t to) {
    made_.stages[from].outputs.push_back(made_.queues.size());
    made_.stages[to].inputs.push_back(made_.queues.size());
    const std::size_t capacity = is("capacity-1") ? 1 : is("deep-queues") ? 1024 : 2U << below(4);
    made_.queues.push_back({.capacity = capacity});
  }

  void draw_graph() {
    for (std::size_t index = 0; index < stage_count; ++index) {
      made_.stages.push_back({.name = {static_cast<char>('a' + index)}});
      habits_.at(index) = {.load = between(is("near-balanced") ? 0.9 : 0.3, 1),
                           .spread = std::array{0.1, 0.3, 0.5, 1.0}.at(below(4))};
    }
    connect(0, 1);
    connect(is("join") ? 0 : 1, 2);
    if (is("join")) connect(1, 3);
    connect(2, 3);
    connect(3, 4);
  }

  void draw_family() {
    const std::size_t chosen = inner_stage();
    if (is("filter")) habits_.at(chosen).yield = between(0.2, 0.7);
    if (is("expander")) habits_.at(chosen).yield = between(2, 4);
    if (is("batching")) made_.stages[chosen].batch = 4 + below(13);
    if (is("lossy")) {
      made_.queues[chosen - 1].drops = true;
      for (std::size_t index = 0; index < chosen; ++index) habits_.at(index).load *= 0.8;
    }
    if (is("rate-limited")) made_.stages[0].interval = unit_seconds * between(1.1, 1.5);
    for (int count = 0; count < 2; ++count) {
      const std::size_t stage = below(stage_count);
      if (is("replicated")) made_.stages[inner_stage()].workers = static_cast<int>(2 + below(3));
      if (is("bursty")) habits_.at(stage).burst = between(4, 10);
      if (is("shifting-load")) habits_.at(stage).shift.at(count == 0 ? 0 : 1) = between(1.5, 2.5);
    }
    if (is("lock")) draw_lock();
    if (is("pool") || is("tokens")) {
      made_.tokens = 1 + below(5);
      made_.giver = stage_count - 1 - below(2);
      made_.tokens_are_marked = is("pool");
      items_ = 300;
    }
    if (is("taking-turns")) habits_.at(chosen).block = 12 + below(30);
    if (is("scarce-cores")) {
      made_.cores = 1 + below(2);
      if (below(2) == 0) made_.stages[chosen].workers = static_cast<int>(2 + below(3));
      items_ = 100 * made_.cores;
      for (std::size_t index = 0; index < stage_count; ++index) {
        made_.stages[index].cpu_share = 1;
        habits_.at(index).load *= 0.7 * between(0.4, 1) / std::sqrt(made_.stages[index].workers);
      }
    }
  }

  /// Two or three stages share it, or the workers of one.
  void draw_lock() {
    const std::size_t first = below(stage_count);
    const std::size_t count = 1 + below(3);
    if (count == 1) made_.stages[first].workers = static_cast<int>(2 + below(3));
    for (std::size_t at = 0; at < count; ++at) {
      made_.stages[(first + 2 * at) % stage_count].locked_share = between(0.3, 0.95);
    }
    items_ = 400;
  }

  void draw_cpu_stages() {
    for (std::size_t count = 1 + below(2); count > 0; --count) {
      Stage& stage = made_.stages[below(stage_count)];
      if (stage.workers == 1) stage.cpu_share = below(3) == 0 ? 0.6 : 1;
    }
    items_ = 300;
  }

  void draw_work(Stage& stage, const Habits& habits, std::size_t count) {
    const double sigma = std::sqrt(std::log(1 + habits.spread * habits.spread));
    boost::random::lognormal_distribution<> variation{0, sigma};
    bool bursting = false;
    for (std::size_t piece = 0; piece < count; ++piece) {
      // A burst lasts 8 items on average, and one item in ten is in one.
      if (between(0, 1) < (bursting ? 1.0 / 8 : 1.0 / 72)) bursting = !bursting;
      const double lump = habits.block == 1 ? 1 : (piece + 1) % habits.block == 0 ? 1 : 0.01;
      stage.seconds.push_back(variation(random_) * lump * (bursting ? habits.burst : 1));
      const auto rounded = static_cast<std::size_t>(habits.yield + between(0, 1));
      stage.gives.push_back(stage.batch * rounded);
    }
    const double total = habits.load * unit_seconds * static_cast<double>(items_) * stage.workers;
    const double factor = total / std::accumulate(stage.seconds.begin(), stage.seconds.end(), 0.0);
    for (std::size_t piece = 0; piece < count; ++piece) {
      const double progress = static_cast<double>(piece) / static_cast<double>(count);
      stage.seconds[piece] *= factor * habits.shift.at(progress < turn_ ? 0 : 1);
    }
  }

  boost::random::mt19937_64 random_;
  Design made_;
  std::array<Habits, stage_count> habits_{};
  std::size_t items_ = 500;
  /// How far through the run a shifting load shifts.
  double turn_ = between(0.3, 0.7);
};

}  // namespace

Design design(std::uint64_t seed) { return Designer{seed}.draw(); }

}  // namespace bottlenecks
