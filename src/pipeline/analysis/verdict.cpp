// Says what limits a pipeline, why, and what to do about it.

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "pipeline/analysis/findings.hpp"

namespace weir::pipeline {
namespace {

/// Shares of the working time that are on a CPU.
constexpr double cpu_bound = 0.85;
constexpr double waiting_bound = 0.35;
/// A gain that is worth a sentence.
constexpr double worthwhile = 0.05;
/// A stage that would gain less from being 20% faster limits nothing.
constexpr double no_gain = 0.02;
/// From this load, a stage or the cores are taken to be at their limit; under the second, at ease.
constexpr double near_limit = 0.85;
constexpr double light_load = 0.25;
/// The cores are blamed through a stage only if it takes this share of the CPU time.
constexpr double least_cpu_share = 0.1;
/// Two stages are too close to call if their gains differ by a point or a tenth; or by 3.5 points,
/// if one has 97% of the other's load.
constexpr double same_gain = 0.01;
constexpr double same_gain_share = 0.1;
constexpr double similar_gain = 0.035;
constexpr double same_load_share = 0.97;
/// Shares of the working time that are worth a mention.
constexpr double notable_spinning = 0.05;
constexpr double notable_core_wait = 0.1;

std::string percent(double share) { return fmt::format("{:.0f}%", std::max(0.0, share) * 100); }

/// By way of tenths, as gains are stored, so that text and tables agree.
std::string gain_percent(double share) {
  return fmt::format("{:.0f}%", rounded_percent(std::max(0.0, share)));
}

struct LimitFinding {
  LimitedBy limit;
  std::optional<std::size_t> stage;
  std::string text;
  std::string repair;
};

class VerdictWriter {
 public:
  VerdictWriter(const Study& study, const Loads& steady, const GainForecast& forecast)
      : study_(study),
        steady_(steady),
        forecast_(forecast),
        top_(forecast.ranking.front()),
        load_(steady.stages[top_]),
        tightest_(tightest(study, steady)) {
    const StageUsage& used = study.steady.stages[top_];
    const double busy = load_.busy * study.steady.seconds;
    const double output_wait = load_.output_wait * study.steady.seconds;
    working_ = load_.guessed ? busy : std::max(busy, used.working.value_or(0) + output_wait);
    split_ = split_of_work(used, working_);
  }

  [[nodiscard]] LimitFinding finding() const {
    if (tightest_.limit == Resource::input && gain(Change::faster_20_percent) < no_gain)
      return input();
    if (split_ && (split_->core_wait > 0.5 ||
                   (tightest_.limit == Resource::cores && tightest_.load > near_limit &&
                    load_.load() < near_limit && load_.cpu > least_cpu_share * steady_.cpu))) {
      return cores();
    }
    return stage();
  }

  [[nodiscard]] std::vector<std::size_t> too_close() const {
    const double best = gain(Change::faster_20_percent);
    std::vector<std::size_t> rivals;
    for (const std::size_t stage : forecast_.ranking) {
      const double theirs = forecast_.gain(Change::faster_20_percent, stage);
      const bool as_loaded = steady_.stages[stage].load() >= same_load_share * load_.load();
      const bool as_useful =
          best - theirs <= std::max(same_gain, same_gain_share * best) && theirs > no_gain;
      if (stage != top_ && (as_useful || (as_loaded && best - theirs < similar_gain)))
        rivals.push_back(stage);
    }
    return rivals;
  }

  [[nodiscard]] std::string name(std::optional<std::size_t> stage) const {
    return stage ? '"' + study_.shape.nodes[*stage].name + '"' : "the input";
  }

 private:
  [[nodiscard]] double gain(Change change) const { return forecast_.gain(change, top_); }

  [[nodiscard]] LimitFinding input() const {
    const StageLoad& source = steady_.stages[tightest_.stage];
    const bool is_source = study_.shape.nodes[tightest_.stage].source;
    const std::size_t busiest = std::ranges::max(
        study_.shape.order, {}, [&](std::size_t stage) { return steady_.stages[stage].load(); });
    return {LimitedBy::input, std::nullopt,
            fmt::format("The input{} is the limit: {} waits for {} {} of the time, and every stage "
                        "keeps up. The busiest, {}, works {} of the time.",
                        is_source ? "" : "'s rate", name(tightest_.stage),
                        is_source ? "it" : "the clock", percent(source.input_wait / source.workers),
                        name(busiest), percent(steady_.stages[busiest].load())),
            "No stage needs to be faster. To find what the pipeline can carry, feed it faster."};
  }

  [[nodiscard]] LimitFinding cores() const {
    const double cores = study_.recording.cores.value_or(0);
    if (!crowded(study_)) {
      return {LimitedBy::cores, top_,
              fmt::format("The cores are the limit: {} waits for one during {} of its working "
                          "time, though the pipeline uses only {:.2f} of them.",
                          name(top_), percent(split_.value_or(WorkSplit{}).core_wait), steady_.cpu),
              "Other programs, a CPU quota or the threads' affinity keep it off the cores; give "
              "the pipeline cores of its own."};
    }
    return {
        LimitedBy::cores, top_,
        fmt::format("The cores are the limit: the stages use {:.2f} of {:g}, and {} takes {} "
                    "of that.{}",
                    steady_.cpu, cores, name(top_), percent(load_.cpu / steady_.cpu), outlook()),
        fmt::format("Cut the CPU work, first in {}, or add cores. More workers will not help.",
                    name(top_))};
  }

  [[nodiscard]] LimitFinding stage() const {
    LimitFinding found{LimitedBy::mixed, top_, name(top_) + " is the bottleneck",
                       "Make its items take less time"};
    if (split_) {
      // Of the time that it had a core, or did not want one.
      const double on_cpu = split_->on_cpu / (1 - split_->core_wait);
      if (on_cpu >= cpu_bound) {
        found.limit = LimitedBy::cpu;
        found.text += ", and is CPU-bound";
        found.repair = "Profile it and cut its CPU work";
      } else if (on_cpu <= waiting_bound) {
        found.limit = LimitedBy::waiting;
        found.text += ", and waits on a device or I/O";
        found.repair =
            "Faster code will not help: shorten the wait, batch its requests, or keep "
            "more of them in flight";
      } else {
        found.text += ", and both computes and waits";
        found.repair = "Overlap its computing with its waiting, or shorten either";
      }
    }
    found.text += ": " + evidence() + outlook();
    found.repair += "." + remedies();
    // With no channels every stage looks like a source, and the first is taken to be one.
    if (found.limit == LimitedBy::waiting && study_.shape.nodes[top_].source &&
        (top_ == 0 || !study_.graph.channels.empty())) {
      found.repair += " If it waits for a live source, such as a camera, the input is the limit.";
    }
    if (tightest_.load < light_load && !load_.untimed) {
      found.text =
          "No stage is busy for long: they wait on each other, or on something that is not "
          "measured. Of what work there is, " +
          found.text;
    }
    if (load_.output_wait > 0.5 * load_.busy) {
      found.repair = "It mostly waits for room in its output: speed up whatever reads that.";
    }
    return found;
  }

  [[nodiscard]] std::string evidence() const {
    const double share = working_ / study_.steady.seconds / load_.workers;
    std::string text = fmt::format("it works {} of the time", percent(std::min(share, 1.0)));
    if (load_.guessed && load_.pressure) {
      text = fmt::format("its input is fuller than its output by {:.0f} points",
                         *load_.pressure * 100);
    }
    if (!split_) return text + ". Its CPU time is not known, so it may compute or wait.";
    text += fmt::format(", and {} of its work is on a CPU", percent(split_->on_cpu));
    if (split_->spinning > notable_spinning) {
      text += fmt::format(" ({} more spins on a device)", percent(split_->spinning));
    }
    if (split_->core_wait > notable_core_wait) {
      text += fmt::format(" ({} more waits for a core)", percent(split_->core_wait));
    }
    return text + ".";
  }

  [[nodiscard]] std::string outlook() const {
    const WhatIf* doubled = forecast_.find(Change::twice_as_fast, top_);
    if (doubled == nullptr) return {};
    const Tightest& next = doubled->next;
    const std::string then = next.limit == Resource::cores   ? "the cores would be the limit"
                             : next.limit == Resource::input ? "the input would be the limit"
                             : next.stage == top_            ? "it would still be the limit"
                                                  : name(next.stage) + " would be the limit";
    return fmt::format(
        " If it were 20% faster, throughput would rise by {}; if twice as fast, by "
        "{}, and {}.",
        gain_percent(gain(Change::faster_20_percent)), gain_percent(doubled->gain), then);
  }

  [[nodiscard]] std::string remedies() const {
    std::string text;
    const auto pool = study_.graph.stages[top_].pool;
    if (const double more = gain(Change::another_worker); more >= worthwhile) {
      const bool shares_thread = pool && tightest_.pool && steady_.threads[*pool] == 1;
      const char* remedy = shares_thread ? "It shares a thread; a queue and a thread of its own"
                           : pool        ? "Another thread in its pool"
                                         : "Another worker";
      text += fmt::format(" {} would gain {}.", remedy, gain_percent(more));
    }
    const WhatIf* best = nullptr;
    for (const WhatIf& what_if : forecast_.what_ifs) {
      if (what_if.change != Change::deeper_queue || what_if.gain < worthwhile) continue;
      if (best == nullptr || what_if.gain > best->gain) best = &what_if;
    }
    if (best != nullptr) {
      text += fmt::format(" A capacity of {:.0f} for \"{}\" would gain {}.", best->capacity,
                          study_.shape.channel_names[best->subject], gain_percent(best->gain));
    }
    return text;
  }

  const Study& study_;
  const Loads& steady_;
  const GainForecast& forecast_;
  std::size_t top_;
  const StageLoad& load_;
  Tightest tightest_;
  /// In seconds.
  double working_ = 0;
  std::optional<WorkSplit> split_;
};

}  // namespace

Fields verdict(const Study& study, const Loads& steady, const GainForecast& forecast,
               const std::vector<BottleneckPeriod>& periods) {
  const VerdictWriter writer{study, steady, forecast};
  LimitFinding found = writer.finding();
  const std::vector<std::size_t> rivals =
      found.stage ? writer.too_close() : std::vector<std::size_t>{};
  if (!rivals.empty()) {
    const std::string others =
        rivals.size() > 1 ? fmt::format(" and {} more", rivals.size() - 1) : "";
    found.text += fmt::format(" It is too close to call against {}{}: expect to fix them together.",
                              writer.name(rivals.front()), others);
  }
  for (std::size_t at = 1; at < periods.size(); ++at) {
    const std::string when = to_string(Seconds{periods[at].start});
    found.text +=
        at == 1 ? fmt::format(" The bottleneck moved from {} to {} at about {}",
                              writer.name(periods[0].stage), writer.name(periods[1].stage), when)
                : fmt::format(", and to {} at {}", writer.name(periods[at].stage), when);
    if (at + 1 == periods.size()) found.text += '.';
  }
  const PipelineVerdictKeys& keys = pipeline_kind().verdict_keys;
  Fields fields;
  keys.limit.set(fields, found.limit);
  fields[keys.stage] = study.shape.name_or_null(found.stage);
  keys.text.set(fields, std::move(found.text));
  keys.repair.set(fields, std::move(found.repair));
  keys.evidence.set(fields, forecast.evidence);
  keys.too_close.set(fields, study.shape.names_of(rivals));
  keys.moved.set(fields, periods.size() > 1);
  return fields;
}

}  // namespace weir::pipeline
