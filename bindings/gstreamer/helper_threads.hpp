/// The threads that elements start to share out their work, as encoders and converters do. No hook
/// runs on them, so they are known only by being new since the pipeline started.
#pragma once

#include "element_graph.hpp"
#include "host/proc.hpp"

namespace weir::gstreamer {

class HelperThreads {
 public:
  /// Gives the stages of each new reading their `helper_cpu`.
  void bill(pipeline::Reading& reading, const ElementGraph::View& view);
  [[nodiscard]] Seconds billed_to(std::size_t stage) const { return stages_[stage].helper_cpu; }

 private:
  struct StageHelp {
    Seconds off_cpu{};
    Seconds helper_cpu{};
  };

  Seconds take_cpu();

  /// The threads that there are at the start belong to the application.
  std::vector<int> others_ = host::numbers_in("/proc/self/task");
  std::map<int, Seconds> cpu_;
  Seconds billed_at_{};
  std::vector<StageHelp> stages_;
};

}  // namespace weir::gstreamer
