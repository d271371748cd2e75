/// The threads that elements start to share out their work, as encoders and converters do. No hook
/// runs on them, so they are known only by being new since the pipeline started.
#pragma once

#include <map>
#include <set>

#include <weir/clock.hpp>

namespace weir::gstreamer {

class HelperThreads {
 public:
  /// The threads that there are now belong to the application.
  HelperThreads();

  /// Their CPU time since the last call. The calling thread and `streaming` are not among them.
  Seconds take_cpu(const std::set<int>& streaming);

 private:
  std::set<int> others_;
  std::map<int, Seconds> cpu_;
};

}  // namespace weir::gstreamer
