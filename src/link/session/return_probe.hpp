/// Finds the moment at which a path comes back. A connection cannot tell that: it tries again only
/// after a second, or before Linux 6.15 after as long again as it has waited already.
#pragma once

#include <deque>

#include "link/control/connection.hpp"

namespace weir::link {

/// While the server is silent, it opens a new connection at each tick, until one is answered.
class ReturnProbe {
 public:
  ReturnProbe(const Ends& ends, Seconds round_trip) : ends_(ends), round_trip_(round_trip) {}

  /// Call it at each tick. Once for each silence, it tells how long ago the path came back.
  std::optional<Seconds> time_since_return(Seconds silence);

 private:
  void call();

  Ends ends_;
  Seconds round_trip_;
  std::deque<host::Socket> calls_;
  bool was_silent_ = false;
  bool is_back_ = false;
};

}  // namespace weir::link
