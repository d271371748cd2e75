#include "sessions.hpp"

#include <array>

#include <weir/environment.hpp>

#include "core/descriptor.hpp"
#include "host/streams.hpp"

namespace weir::gstreamer {
namespace {

/// A server may run pipelines without end. The file holds the latest.
constexpr std::size_t most_runs = 100;

/// GStreamer brings libunwind, which needs a pipe to throw an exception, and aborts without one.
bool has_descriptors_left() {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) return false;
  for (const int end : ends) ::close(end);
  return true;
}

}  // namespace

void TraceSessions::start(GstElement* pipeline) {
  auto session = std::make_shared<TraceSession>(name_of(pipeline), settings_);
  const std::scoped_lock lock(mutex_);
  running_[pipeline].swap(session);
}

std::shared_ptr<TraceSession> TraceSessions::find(GstObject* object) {
  ObjectPtr<GstObject> top;
  while (GstObject* parent = gst_object_get_parent(object)) top.reset(object = parent);
  const std::scoped_lock lock(mutex_);
  const auto found = running_.find(object);
  return found != running_.end() ? found->second : nullptr;
}

void TraceSessions::finish(GstElement* pipeline) {
  std::unique_lock lock(mutex_);
  const auto entry = running_.extract(pipeline);
  lock.unlock();
  if (entry.empty()) return;
  if (std::optional<Run> run = entry.mapped()->finish()) deliver(std::move(*run));
}

void TraceSessions::finish_all() {
  // A forked child has the sessions, but not their threads.
  if (::getpid() != process_) return;
  std::unique_lock lock(mutex_);
  const auto running = running_;
  lock.unlock();
  for (const auto& [pipeline, session] : running) finish(static_cast<GstElement*>(pipeline));
}

void TraceSessions::deliver(Run run) {
  const std::scoped_lock lock(output_mutex_);
  if (settings_.destination.files.empty()) return print(run);
  if (runs_.size() == most_runs) runs_.erase(runs_.begin());
  runs_.push_back(std::move(run));
  if (!has_descriptors_left()) {
    host::complain(describe_errno("cannot write the report's file"));
    return print(runs_.back());
  }
  NamedResult named{"gstreamer", {environment(), runs_}};
  settings_.destination.conceal(named.result);
  try {
    settings_.destination.save(named);
  } catch (const MeasureError&) {
    print(runs_.back());
    throw;
  }
}

}  // namespace weir::gstreamer
