#include "pipeline/probes/totals.hpp"

namespace weir::probes {
namespace {

void add_counts(weir_account& sum, const weir_account& port) {
  for (const auto count : {&weir_account::items, &weir_account::bytes, &weir_account::drops,
                           &weir_account::overflows, &weir_account::evictions}) {
    sum.*count += peek(port.*count);
  }
}

}  // namespace

void add_worker(const WorkerMeter& worker, const MeterReading& reading, StageTotals& stage,
                std::vector<ChannelTotals>& channels) {
  stage.items += peek(worker.turns) + peek(worker.batched);
  stage.media_ns += peek(worker.media_ns);
  stage.use += reading.use;
  for (std::size_t index = 0; index < worker.accounts().size(); ++index) {
    const Account& account = worker.accounts()[index];
    const Ticks time = index < reading.times.size() ? reading.times[index] : Ticks{};
    if (account.activity == Activity::starved) {
      stage.starved += time;
      channels[account.channel].starved += time;
      add_counts(channels[account.channel].out, account);
    } else if (account.activity == Activity::blocked) {
      stage.blocked += time;
      channels[account.channel].blocked += time;
      add_counts(channels[account.channel].in, account);
    } else if (account.activity != Activity::idle) {
      stage.working += time;
    }
  }
}

pipeline::StageReading to_reading(const StageTotals& totals) {
  const Clock& clock = Clock::get();
  pipeline::StageReading reading{.items = totals.items,
                                 .working = clock.seconds(totals.working),
                                 .starved = clock.seconds(totals.starved),
                                 .blocked = clock.seconds(totals.blocked)};
  const CpuUse& use = totals.use;
  // What was seen stands for the rest, unless it is under a twentieth of that.
  if (use.covered < use.uncovered / 20) return reading;
  const double scale = use.covered > Seconds{} ? 1 + use.uncovered / use.covered : 1;
  reading.cpu = (use.cpu + use.spinning) * scale;
  reading.spinning = use.spinning * scale;
  reading.cpu_while_waiting = use.cpu_while_waiting;
  if (use.has_run_queue) reading.run_queue = use.run_queue * scale;
  return reading;
}

pipeline::ChannelReading to_reading(const ChannelTotals& totals,
                                    const pipeline::ChannelInfo& info) {
  const Clock& clock = Clock::get();
  pipeline::ChannelReading reading;
  if (!info.from.empty()) {
    reading.pushes = totals.in.items;
    reading.drops = totals.in.drops + totals.out.drops;
    // A push that only ever waits cannot tell whether it found the channel full.
    if (totals.in.overflows > 0 || totals.blocked == Ticks{})
      reading.overflows = totals.in.overflows;
    if (totals.in.bytes > 0) reading.bytes = totals.in.bytes;
    reading.blocked = clock.seconds(totals.blocked);
  }
  if (!info.to.empty()) {
    reading.pops = totals.out.items;
    reading.starved = clock.seconds(totals.starved);
  }
  if (info.from.empty() || info.to.empty()) return reading;
  // Bytes are counted as they go in, and reported as they are taken.
  if (reading.bytes && totals.out.items < totals.in.items) {
    reading.bytes = static_cast<std::uint64_t>(static_cast<double>(totals.in.bytes) /
                                               static_cast<double>(totals.in.items) *
                                               static_cast<double>(totals.out.items));
  }
  const double fill = std::max(totals.held(), 0.0);
  reading.fill = std::min(fill, info.capacity.value_or(fill));
  return reading;
}

pipeline::WorkerReading to_reading(const MeterReading& reading) {
  using pipeline::WorkerState;
  const Seconds duration = Clock::get().seconds(reading.in_state);
  const Activity activity = reading.state != nullptr ? reading.state->activity : Activity::idle;
  if (activity == Activity::starved)
    return {WorkerState::starved, reading.state->channel, duration};
  if (activity == Activity::blocked)
    return {WorkerState::blocked, reading.state->channel, duration};
  return {activity == Activity::idle ? WorkerState::idle : WorkerState::working, {}, duration};
}

}  // namespace weir::probes
