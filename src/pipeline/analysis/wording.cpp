#include "pipeline/analysis/wording.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <weir/units.hpp>

namespace weir::pipeline {
namespace {

std::string lock_text(const Study& study, std::size_t lock) {
  const std::vector<std::size_t> users = study.users_of(lock);
  const auto used = [&](std::size_t stage) { return study.steady.stages[stage].locks[lock]; };
  double held = 0;
  for (const std::size_t stage : users) held += used(stage).held;
  const std::size_t holder = std::ranges::max(users, {}, [&](auto at) { return used(at).held; });
  const std::size_t waiter = std::ranges::max(users, {}, [&](auto at) { return used(at).waited; });
  const double working = study.steady.stages[waiter].working.value_or(study.steady.seconds);
  return fmt::format(
      "A lock that {}{} share is the limit: it is held {} of the time{}, and {} waits for it "
      "during "
      "{} of its working time.",
      users.size() == 1 ? "the workers of " : "", stages_in_words(study, users),
      share_in_words(held / study.steady.seconds),
      users.size() == 1 ? "" : ", most by " + stages_in_words(study, {holder}),
      stages_in_words(study, {waiter}), share_in_words(used(waiter).waited / working));
}

std::string circuit_text(const Study& study, const Circuit& circuit) {
  const std::string taker = stages_in_words(study, {circuit.taker});
  const std::string givers = stages_in_words(study, circuit.givers);
  if (circuit.kind == Resource::pool && circuit.channel) {
    return fmt::format(
        "The pool \"{}\" is the limit: it has {:.0f}, so {} waits for {} to give one back while "
        "other stages have nothing to do.",
        study.shape.channel_names[*circuit.channel], circuit.count, taker, givers);
  }
  return fmt::format(
      "The tokens{} are the limit: no more than {:.0f} {} ever in flight, so {} waits for {} to "
      "finish one while other stages have nothing to do.",
      circuit.channel ? "" : ", or the buffers of a pool,", circuit.count,
      circuit.count == 1 ? "item is" : "items are", taker, givers);
}

std::string turns_text(const Study& study, std::size_t channel) {
  const ChannelInfo& info = study.graph.channels[channel];
  const FillTally& fill = study.steady.channels[channel].fill;
  std::string text = fmt::format(
      "{} and {} take turns for want of a buffer: their work comes in bursts that {} cannot hold",
      stages_in_words(study, info.from), stages_in_words(study, info.to),
      info.is_fixed ? "the pipe" : '"' + study.shape.channel_names[channel] + '"');
  if (fill.seen == Seconds{}) return text + '.';
  return text + fmt::format(". It is full {} of the time, and empty {}.",
                            share_in_words(fill.full / fill.seen),
                            share_in_words(fill.empty / fill.seen));
}

std::string queue_remedy(const Study& study, const WhatIf& what_if) {
  const ChannelInfo& info = study.graph.channels[what_if.subject];
  const std::string& name = study.shape.channel_names[what_if.subject];
  if (!what_if.capacity) return fmt::format("A buffer in \"{}\" that holds several bursts", name);
  const auto capacity = static_cast<std::uint64_t>(*what_if.capacity);
  const std::string size =
      info.unit == FillUnit::bytes ? format_size(capacity) : std::to_string(capacity);
  if (!info.is_fixed) return fmt::format("A capacity of {} for \"{}\"", size, name);
  return fmt::format("A buffer of {} before {}, such as \"mbuffer -q -m {}M\",", size,
                     stages_in_words(study, info.to), std::max<std::uint64_t>(capacity >> 20, 1));
}

}  // namespace

std::string share_in_words(double share) {
  return fmt::format("{:.0f}%", std::clamp(share, 0.0, 1.0) * 100);
}

std::string gain_in_words(double share) {
  return fmt::format("{:.0f}%", rounded_percent(std::max(0.0, share)));
}

std::string stages_in_words(const Study& study, const std::vector<std::size_t>& stages) {
  constexpr std::size_t most_named = 4;
  std::string text;
  for (std::size_t at = 0; at < stages.size(); ++at) {
    if (at == most_named) return text + fmt::format(" and {} more", stages.size() - at);
    text += at == 0 ? "" : at + 1 == stages.size() ? " and " : ", ";
    text += '"' + study.shape.nodes[stages[at]].name + '"';
  }
  return text;
}

std::string remedy_in_words(const Study& study, const WhatIf& what_if) {
  const double count = what_if.capacity.value_or(0);
  const std::string change =
      what_if.change == Change::deeper_queue  ? queue_remedy(study, what_if)
      : what_if.change == Change::larger_pool ? fmt::format("A pool of {:.0f}", count)
      : what_if.change == Change::more_tokens
          ? fmt::format("Letting {:.0f} items be in flight", count)
          : "A lock for each worker of " + stages_in_words(study, study.users_of(what_if.subject));
  return fmt::format("{} would gain {}.", change, gain_in_words(what_if.gain));
}

LimitFinding limit_repaired_by(const Study& study, const WhatIf& what_if) {
  const std::string remedy = remedy_in_words(study, what_if);
  if (what_if.change == Change::unshared_lock) {
    return {LimitedBy::lock,
            {},
            lock_text(study, what_if.subject),
            "Split the lock, or do less while it is held. " + remedy};
  }
  if (what_if.change == Change::deeper_queue) {
    return {LimitedBy::buffer, {}, turns_text(study, what_if.subject), remedy};
  }
  return {what_if.change == Change::larger_pool ? LimitedBy::pool : LimitedBy::tokens,
          {},
          circuit_text(study, study.circuits[what_if.subject]),
          remedy};
}

LimitFinding limit_behind(const Study& study, const Obstacle& obstacle, std::size_t busiest) {
  const std::string share = share_in_words(obstacle.share);
  if (obstacle.kind == Obstacle::Kind::hidden_holder) {
    return {LimitedBy::lock, busiest,
            fmt::format("A lock or a semaphore is the limit, with waiters in {}: the busiest stage "
                        "spends {} of its working time waiting for it. Who holds it could not be "
                        "seen, so no gain is predicted.",
                        stages_in_words(study, study.users_of(obstacle.subject)), share),
            "Split it, or do less while it is held. More workers will not help."};
  }
  if (obstacle.kind == Obstacle::Kind::unknown_cycle) {
    const ChannelInfo& info = study.graph.channels[obstacle.subject];
    return {
        LimitedBy::pool, busiest,
        fmt::format("What goes round through \"{}\" is the limit: {} waits {} of the time for "
                    "it to come back, and no stage is busy. It does not take one for each item, "
                    "so no gain is predicted.",
                    study.shape.channel_names[obstacle.subject], stages_in_words(study, info.to),
                    share),
        "Let more go round at once, or give each back sooner."};
  }
  return {LimitedBy::cores, busiest,
          fmt::format("The cores are the limit, and {} of the CPU time is outside the items: it "
                      "goes on the queues and on switching threads. That cost changes with the "
                      "pace, so no gain is predicted. Of the items, those of {} take longest.",
                      share, stages_in_words(study, {busiest})),
          "Pass the items on in batches, or join stages so that there are no more threads than "
          "cores."};
}

}  // namespace weir::pipeline
