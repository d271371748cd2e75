// What <weir/pipeline_worker.hpp> and <weir/pipeline_detail.h> leave out of line.

#include <weir/pipeline_worker.hpp>

#include <list>

#include "pipeline/probes/registry.hpp"

namespace weir {
namespace {

probes::WorkerEntry& entry_of(weir_worker* worker) {
  return *static_cast<probes::WorkerEntry*>(worker);
}

}  // namespace

Worker::Worker(Stage stage) : hot_(stage.entry_->registry.open_worker(*stage.entry_)) {}

Worker::~Worker() {
  if (hot_ != nullptr) probes::ProbeRegistry::close_worker(&entry_of(hot_));
}

Input Worker::input(Channel channel) {
  probes::WorkerEntry& entry = entry_of(hot_);
  return {hot_, &entry.registry->port(entry, *channel.entry_, probes::Activity::starved)};
}

Output Worker::output(Channel channel) {
  probes::WorkerEntry& entry = entry_of(hot_);
  return {hot_, &entry.registry->port(entry, *channel.entry_, probes::Activity::blocked)};
}

Worker& Stage::worker() const {
  // Each worker keeps its stage in memory, so no other stage can have the same address.
  thread_local std::list<std::pair<const probes::StageEntry*, Worker>> workers;
  for (auto& [stage, worker] : workers) {
    if (stage == entry_) return worker;
  }
  workers.remove_if([](const auto& known) { return known.first->registry.abandoned.load(); });
  return workers.emplace_back(entry_, Worker{*this}).second;
}

void Stage::set_wake_flags(bool queued, bool wake_pending) const {
  entry_->wake_flags.store((queued ? 1 : 0) | (wake_pending ? 2 : 0), std::memory_order_relaxed);
}

struct Helper::Duty {
  std::shared_ptr<probes::ProbeRegistry> registry;
  probes::StageEntry& stage;
  std::optional<std::list<probes::HelperSpell>::iterator> spell;
};

Helper::Helper(Stage stage)
    : duty_(new Duty{stage.entry_->registry.shared_from_this(), *stage.entry_, {}}) {
  duty_->spell = duty_->registry->start_helping(duty_->stage);
}

Helper::~Helper() {
  if (duty_->spell) duty_->registry->end_helping(duty_->stage, *duty_->spell);
}

}  // namespace weir

void weir_detail_timed_switch(weir_worker* worker, weir_account* next) {
  weir::entry_of(worker).change(next, std::nullopt);
}

void weir_detail_timed_end(weir_worker* worker, weir_account* next, uint64_t count) {
  weir::entry_of(worker).change(next, count);
}

weir_stamp weir_detail_timed_stamp(weir_worker* worker) { return weir::entry_of(worker).stamp(); }

void weir_detail_arrived(weir_worker* worker, weir_stamp stamp) {
  weir::entry_of(worker).arrived(stamp);
}
