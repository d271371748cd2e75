/// One pipeline, from its start to its stop: samples it, and makes a run of it.
#pragma once

#include "helper_threads.hpp"
#include "pipeline/cores.hpp"
#include "pipeline/probes/ticker.hpp"
#include "saving/destination.hpp"

namespace weir::gstreamer {

/// The tracer's parameters: GST_TRACERS="weir(out=run.json,interval=20ms,every=5s)".
struct TracerSettings {
  /// With no file, the report goes to stderr.
  saving::Destination destination;
  Seconds interval{0.02};
  std::optional<Seconds> every;
};

/// On stderr.
void print(const Run& run);

class TraceSession {
 public:
  TraceSession(std::string name, TracerSettings settings);

  ElementGraph& elements() { return elements_; }

  void play();
  /// It has paused, or reached its end: time stands still until it plays again.
  void pause();
  /// Nothing if it never played, like a pipeline that only looks into a file.
  std::optional<Run> finish();

 private:
  /// These need the lock.
  void sample();
  [[nodiscard]] Run run();

  void tick();

  std::string name_;
  TracerSettings settings_;
  std::shared_ptr<PlayState> state_ = std::make_shared<PlayState>();
  ElementGraph elements_{state_};

  std::mutex mutex_;
  pipeline::AvailableCores cores_;
  pipeline::Graph graph_;
  pipeline::Recorder recorder_;
  Instant sampled_at_ = Clock::get().now();
  /// Without the pauses.
  Seconds time_{};
  Seconds reported_at_{};
  bool has_played_ = false;

  HelperThreads helpers_;

  /// Last, so that it stops first.
  std::optional<probes::Ticker> ticker_;
};

}  // namespace weir::gstreamer
