#include "pipeline/probes/timesheet.hpp"

#include <algorithm>
#include <utility>

namespace weir::probes {
namespace {

using namespace std::chrono_literals;

/// Under 2 µs, so that items of just that length can all be timed despite jitter.
constexpr auto slow_item = 1800ns;
/// Timing each item costs up to 180 ns, which is under 0.4% of this.
constexpr auto affordable_item = 50us;
/// A worker that waits on its channels for this share of its time pays for the timing out of that.
constexpr double least_slack = 0.2;
/// Between timed items. Timing one costs up to 250 ns, which is 0.15% of this.
constexpr auto stretch = 160us;
/// With a longer stride, one sample of a middling span would outweigh too much.
constexpr double max_stride = 256;
constexpr auto least_long_span = 10us;
/// How many turns the pace remembers, and how many pass before it is first trusted.
constexpr double pace_memory = 2048;
constexpr std::uint64_t first_turns = 256;
constexpr std::uint64_t turns_per_pace = 32;
constexpr auto least_evidence_memory = 100ms;

double real(Ticks time) { return static_cast<double>(time.count); }

bool is_work(const Account& account) {
  return account.activity == Activity::working || account.activity == Activity::device;
}

}  // namespace

Timesheet::Timesheet(const ProbeTiming& timing, Instant start, std::uint32_t seed)
    : weir_worker{},
      reading_cost_(timing.reading_cost),
      sampling_interval_(timing.sampling_interval),
      slow_item_(real(timing.ticks(slow_item))),
      affordable_item_(timing.samples_if_busy ? real(timing.ticks(affordable_item)) : slow_item_),
      stretch_(real(timing.ticks(stretch))),
      least_long_span_(timing.ticks(least_long_span)),
      evidence_memory_(
          real(std::max(timing.ticks(least_evidence_memory), sampling_interval_ * 50))),
      paced_at_(start),
      random_(seed) {
  working = &add_account(Activity::working);
  device = &add_account(Activity::device);
  state = resume = idle = &add_account(Activity::idle);
  billed_until_.set(start);
}

Account* Timesheet::find_account(Activity activity, std::size_t channel) {
  for (Account& each : accounts_) {
    if (each.activity == activity && each.channel == channel) return &each;
  }
  return nullptr;
}

Ticks Timesheet::end_span(Instant now) {
  Account& left = *static_cast<Account*>(state);
  const Ticks span = std::max(now - billed_until_.get(), Ticks{});
  billed_until_.set(now);
  if (!timing_spans_) return end_untimed_stretch(left, span);
  end_timed_span(left, span);
  return span;
}

Ticks Timesheet::end_untimed_stretch(Account& left, Ticks passed) {
  const bool poked = peek(due) == 0;
  timing_spans_ = true;
  weight_ = 0;
  poke();
  const double usual = static_cast<double>(turns - last_timed_turn_) * usual_turn_;
  const Ticks excess{static_cast<std::int64_t>(real(passed) - std::max(usual, 0.0))};
  if (!poked || excess <= long_span_) {
    untimed_ += passed.count;
    return {};
  }
  untimed_ += (passed - excess).count;
  bill(left, excess);
  left.evidence += real(std::max(sampling_interval_ - excess, Ticks{}));
  return excess;
}

void Timesheet::end_timed_span(Account& left, Ticks span) {
  if (weight_ == 1 || span > long_span_) return bill(left, span);
  // The clock's steps can be longer than the span, so only the mean of these is sure to be
  // positive.
  const double own = real(span) - reading_cost_;
  untimed_ += span.count;
  left.evidence += own * static_cast<double>(weight_);
  short_ticks_ += own;
  if (is_work(left)) item_ticks_ += own;
}

void Timesheet::bill(Account& account, Ticks span) {
  account.ticks.add(span.count);
  if (!is_work(account)) return;
  item_ticks_ += real(span);
  had_long_work_ = had_long_work_ || span > long_span_;
}

void Timesheet::count_as_work(Account& account, Ticks span) {
  account.ticks.add(-span.count);
  bill(*static_cast<Account*>(working), span);
}

void Timesheet::skip_to(Instant now, Account& account) {
  const Ticks skipped = now - billed_until_.get();
  billed_until_.set(now);
  if (weight_ == 1 || skipped > long_span_) {
    bill(account, skipped);
  } else {
    untimed_ += skipped.count;
  }
}

void Timesheet::end_item(Instant now, std::uint64_t count) {
  post(turns, turns + 1);
  post(batched, batched + count - 1);
  if (count > 0 && (weight_ > 0 || had_long_work_)) record_item(count);
  if (weight_ > 1) usual_turn_ += (short_ticks_ - usual_turn_) / 16;
  item_ticks_ = short_ticks_ = 0;
  had_long_work_ = false;

  if (weight_ == 0) {
    // The next item is the sample. Whatever brought us here, it had no say in what that one costs.
    weight_ = turns - last_timed_turn_ + 1;
    return;
  }
  if (weight_ > 1 || turns - paced_turn_ >= turns_per_pace) update_pace(now);
  if (real({untimed_}) > 2 * stretch_ || (stride_ == 1 && untimed_ > 0)) settle();
  plan_next();
}

void Timesheet::record_item(std::uint64_t count) {
  const auto each = static_cast<std::int64_t>(
      std::max(count == 1 ? item_ticks_ : item_ticks_ / static_cast<double>(count), 0.0));
  item_times_.record(each, std::max<std::uint64_t>(weight_, 1) * count);
  if (weight_ == 0) return;
  latest_[timed_items_.get() % latest_kept].set({each});
  timed_items_.add(1);
}

double Timesheet::time_on_channels() const {
  std::int64_t ticks = 0;
  for (const Account& each : accounts_) {
    if (!is_work(each) && &each != idle) ticks += each.ticks.get();
  }
  return real({ticks});
}

void Timesheet::update_pace(Instant now) {
  const auto passed = static_cast<double>(turns - paced_turn_);
  const double kept = pace_memory / (pace_memory + passed);
  // The pace would take a hundred items of 1 ms to show that they are no longer fast.
  const bool has_slowed = real(now - paced_at_) >= passed * affordable_item_;
  pace_ticks_ = pace_ticks_ * kept + real(now - paced_at_);
  pace_turns_ = pace_turns_ * kept + passed;
  const double waited = time_on_channels();
  pace_waits_ = pace_waits_ * kept + waited - std::exchange(paced_waits_, waited);
  paced_at_ = now;
  paced_turn_ = turns;

  const double turn = std::max(pace_ticks_ / pace_turns_, 1.0);
  const bool has_slack = pace_waits_ >= least_slack * pace_ticks_;
  if (turn >= (has_slack ? slow_item_ : affordable_item_) || has_slowed || turns < first_turns) {
    stride_ = 1;
    return;
  }
  const double stride = std::min(stretch_ / turn, max_stride);
  stride_ = static_cast<std::uint64_t>(stride);
  long_span_ = std::max(least_long_span_, Ticks{static_cast<std::int64_t>(stride * turn)});
}

void Timesheet::discount(Ticks time) { pace_ticks_ -= real(time); }

void Timesheet::plan_next() {
  last_timed_turn_ = turns;
  if (stride_ == 1) {
    weight_ = 1;
    return;
  }
  timing_spans_ = false;
  has_skipped_.set(true);
  // From half the stride to one and a half; the generator gives 31 bits.
  post(due, turns + stride_ / 2 + ((random_() * stride_) >> 31));
}

void Timesheet::settle() {
  if (untimed_ == 0) return;
  double total = 0;
  for (const Account& each : accounts_) total += std::max(each.evidence, 0.0);
  const double untimed = real({untimed_});
  const double kept = evidence_memory_ / (evidence_memory_ + untimed);
  for (Account& each : accounts_) {
    if (each.evidence > 0) {
      const auto share = static_cast<std::int64_t>(untimed * (each.evidence / total));
      each.ticks.add(share);
      untimed_ -= share;
    }
    each.evidence *= kept;
  }
  if (total == 0) static_cast<Account*>(working)->ticks.add(std::exchange(untimed_, 0));
}

}  // namespace weir::probes
