// Says what limits a pipeline, why, and what to do about it.

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "pipeline/analysis/findings.hpp"
#include "pipeline/analysis/wording.hpp"

namespace weir::pipeline {
namespace {

/// Shares of the working time that are on a CPU.
constexpr double cpu_bound = 0.85;
constexpr double waiting_bound = 0.35;
/// A gain that is worth a sentence.
constexpr double worthwhile = 0.05;
/// A stage that would gain less from being 20% faster limits nothing.
constexpr double no_gain = 0.02;
/// A lock, a circuit or a queue is the limit if its repair gains this much, and more than any stage
/// does by being 20% faster.
constexpr double least_structural_gain = 0.1;
/// Under this load, a stage is at ease.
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
    const double own = used.working.value_or(0) - held_up(study, study.steady, top_);
    working_ = load_.guessed ? busy : std::max(busy, own + output_wait);
    split_ = split_of_work(used, working_);
  }

  [[nodiscard]] LimitFinding finding() const {
    if (forecast_.obstacle) return limit_behind(study_, *forecast_.obstacle, top_);
    const WhatIf* repair = best_repair();
    if (repair != nullptr &&
        repair->gain > std::max(least_structural_gain, gain(Change::faster_20_percent))) {
      return structure(*repair);
    }
    if (tightest_.limit == Resource::input && gain(Change::faster_20_percent) < no_gain)
      return input();
    return lacks_cores() ? cores() : stage();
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

  /// The change of structure that gains most, but for `other`; null if none is worthwhile.
  [[nodiscard]] const WhatIf* best_repair(const WhatIf* other = nullptr) const {
    const WhatIf* best = nullptr;
    for (const WhatIf& what_if : forecast_.what_ifs) {
      if (!what_if.is_of_structure() || what_if.gain < worthwhile || &what_if == other) continue;
      if (best == nullptr || what_if.gain > best->gain) best = &what_if;
    }
    return best;
  }

  [[nodiscard]] bool lacks_cores() const {
    if (!split_) return false;
    const bool computes = split_->on_cpu > waiting_bound * (1 - split_->core_wait);
    return split_->core_wait > 0.5 || has_surplus_threads(study_, top_) ||
           (computes && lost_to_neighbours(study_, top_) > costly_wait) ||
           (tightest_.limit == Resource::cores && tightest_.load > near_limit &&
            load_.load() < near_limit && load_.cpu > least_cpu_share * steady_.cpu);
  }

  [[nodiscard]] LimitFinding structure(const WhatIf& repair) const {
    LimitFinding found = limit_repaired_by(study_, repair);
    found.stage = top_;
    found.text += fmt::format(" Of the stages, {} matters most.{}", name(top_), outlook());
    if (const WhatIf* next = best_repair(&repair);
        next != nullptr && next->change != repair.change) {
      found.repair += ' ' + remedy_in_words(study_, *next);
    }
    return found;
  }

  [[nodiscard]] LimitFinding input() const {
    const StageLoad& source = steady_.stages[tightest_.stage];
    const bool is_source = study_.shape.nodes[tightest_.stage].source;
    const std::size_t busiest = std::ranges::max(
        study_.shape.order, {}, [&](std::size_t stage) { return steady_.stages[stage].load(); });
    return {LimitedBy::input, std::nullopt,
            fmt::format("The input{} is the limit: {} waits for {} {} of the time, and every stage "
                        "keeps up. The busiest, {}, works {} of the time.",
                        is_source ? "" : "'s rate", name(tightest_.stage),
                        is_source ? "it" : "the clock",
                        share_in_words(source.input_wait / source.workers), name(busiest),
                        share_in_words(steady_.stages[busiest].load())),
            "No stage needs to be faster. To find what the pipeline can carry, feed it faster."};
  }

  [[nodiscard]] LimitFinding cores() const {
    const double cores = study_.recording.cores.value_or(0);
    if (!crowded(study_)) {
      const StageUsage& used = study_.steady.stages[top_];
      const double queued = used.run_queue.value_or(0) + used.helper_run_queue.value_or(0);
      const double share = has_surplus_threads(study_, top_)
                               ? queued / (queued + used.all_cpu())
                               : split_.value_or(WorkSplit{}).core_wait;
      const WhatIf* own = forecast_.find(Change::own_core, top_);
      return {LimitedBy::cores, top_,
              fmt::format("The cores are the limit: {} waits for a core during {} of its working "
                          "time, though the pipeline uses only {:.2f} of them.",
                          name(top_), share_in_words(share), steady_.cpu),
              "Other programs, a CPU quota or the threads' affinity keep it off the cores; give "
              "the pipeline cores of its own." +
                  (own != nullptr ? " That would gain " + gain_in_words(own->gain) + '.' : "")};
    }
    return {LimitedBy::cores, top_,
            fmt::format("The cores are the limit: the stages use {:.2f} of {:g}, and {} takes {} "
                        "of that.{}",
                        steady_.cpu, cores, name(top_), share_in_words(load_.cpu / steady_.cpu),
                        outlook()),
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
        const double delegated = study_.steady.stages[top_].thread_wait.value_or(0) -
                                 held_up(study_, study_.steady, top_);
        found.text += delegated > working_ / 2 ? ", and waits for another thread"
                                               : ", and waits on a device, I/O or a timer";
        found.repair =
            "Faster code will not help: shorten the wait, batch its requests, or keep "
            "more of them in flight";
      } else {
        found.text += ", and both computes and waits";
        found.repair = "Overlap its computing with its waiting, or shorten either";
      }
    }
    found.text += ": " + evidence() + outlook();
    if (is_serial(steady_, top_)) {
      found.limit = LimitedBy::serial;
      found.text += " It is serial: it takes one item at a time, while its pool has threads free.";
      found.repair += ", or move work out of it into a parallel stage. More threads will not help";
    }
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
    std::string text = fmt::format("it works {} of the time", share_in_words(std::min(share, 1.0)));
    if (load_.guessed && load_.pressure) {
      text = fmt::format("its input is fuller than its output by {:.0f} points",
                         *load_.pressure * 100);
    }
    if (!split_) return text + ". Its CPU time is not known, so it may compute or wait.";
    text += fmt::format(", and {} of its work is on a CPU", share_in_words(split_->on_cpu));
    if (split_->spinning > notable_spinning) {
      text += fmt::format(" ({} more spins on a device)", share_in_words(split_->spinning));
    }
    if (split_->core_wait > notable_core_wait) {
      text += fmt::format(" ({} more waits for a core)", share_in_words(split_->core_wait));
    }
    return text + ".";
  }

  [[nodiscard]] std::string outlook() const {
    const WhatIf* doubled = forecast_.find(Change::twice_as_fast, top_);
    if (doubled == nullptr) return {};
    const Tightest& next = doubled->next;
    const std::string_view resource = pipeline_kind().what_if.next_limit.word(next.limit);
    const std::string then = next.limit != Resource::stage
                                 ? fmt::format("the {} would be the limit", resource)
                             : next.stage == top_ ? "it would still be the limit"
                                                  : name(next.stage) + " would be the limit";
    return fmt::format(
        " If it were 20% faster, throughput would rise by {}; if twice as fast, by "
        "{}, and {}.",
        gain_in_words(gain(Change::faster_20_percent)), gain_in_words(doubled->gain), then);
  }

  [[nodiscard]] std::string remedies() const {
    std::string text;
    const auto pool = study_.graph.stages[top_].pool;
    if (const double more = gain(Change::another_worker); more >= worthwhile) {
      const bool shares_thread = pool && tightest_.pool && steady_.threads[*pool] == 1;
      const char* remedy = shares_thread ? "It shares a thread; a queue and a thread of its own"
                           : is_serial(steady_, top_) ? "Letting it take two items at once"
                           : pool                     ? "Another thread in its pool"
                                                      : "Another worker";
      text += fmt::format(" {} would gain {}.", remedy, gain_in_words(more));
    }
    if (const WhatIf* best = best_repair()) text += ' ' + remedy_in_words(study_, *best);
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
  const bool blames_a_stage = found.limit <= LimitedBy::cores || found.limit == LimitedBy::serial;
  const std::vector<std::size_t> rivals =
      blames_a_stage && !forecast.obstacle ? writer.too_close() : std::vector<std::size_t>{};
  if (!rivals.empty()) {
    const std::string others =
        rivals.size() > 1 ? fmt::format(" and {} more", rivals.size() - 1) : "";
    const bool is_step = study.graph.stages[rivals.front()].is_step &&
                         steady.stages[rivals.front()].load() < near_limit;
    found.text +=
        fmt::format(" It is too close to call against {}{}{}.", writer.name(rivals.front()), others,
                    is_step ? "" : ": expect to fix them together");
  }
  // Behind a lock or a circuit, the stages differ only in their part of it.
  const bool moved = periods.size() > 1 && found.limit != LimitedBy::lock &&
                     found.limit != LimitedBy::pool && found.limit != LimitedBy::tokens;
  for (std::size_t at = 1; moved && at < periods.size(); ++at) {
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
  keys.moved.set(fields, moved);
  return fields;
}

}  // namespace weir::pipeline
