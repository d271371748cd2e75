/// One pipeline, from its start to its stop: samples it, and makes a run of it.
#pragma once

#include "helper_threads.hpp"
#include "pipeline/cores.hpp"
#include "pipeline/probes/ticker.hpp"
#include "pipeline/recording.hpp"
#include "settings.hpp"
#include "topology.hpp"

namespace weir::gstreamer {

class Session {
 public:
  /// `report` gets the periodic reports, on the sampler's thread.
  Session(std::string name, Settings settings, std::function<void(const Run&)> report);

  Topology& topology() { return topology_; }

  void play();
  /// It has paused, or reached its end: time stands still until it plays again.
  void pause();
  /// Nothing if it never played, like a pipeline that only looks into a file.
  std::optional<Run> finish();

 private:
  /// These need the lock.
  void sample();
  void bill_helpers(const Topology::View& view, const pipeline::Reading& reading);
  [[nodiscard]] Run run();

  void tick();

  std::string name_;
  Settings settings_;
  std::function<void(const Run&)> report_;
  std::shared_ptr<Course> course_ = std::make_shared<Course>();
  Topology topology_{course_};

  std::mutex mutex_;
  pipeline::Cores cores_;
  pipeline::Graph graph_;
  pipeline::Recorder recorder_;
  Instant sampled_at_ = Clock::get().now();
  /// Without the pauses.
  Seconds time_{};
  Seconds reported_at_{};
  bool has_played_ = false;

  HelperThreads helpers_;
  Seconds helpers_billed_at_{};
  struct Help {
    Seconds off_cpu{};
    Seconds cpu{};
  };
  /// By stage.
  std::vector<Help> help_;

  /// Last, so that it stops first.
  std::optional<probes::Ticker> ticker_;
};

}  // namespace weir::gstreamer
