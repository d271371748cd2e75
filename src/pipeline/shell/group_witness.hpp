/// Tells a signal that was sent to this process alone from one that its whole group got.
///
/// The kernel delivers both alike. So an idle process stands by in the group, and is asked whether
/// it has had the signal too.
#pragma once

#include <sys/types.h>

#include "core/descriptor.hpp"

namespace weir::pipeline::shell {

class GroupWitness {
 public:
  /// The caller must have blocked the signals of interest. If the system has no room for another
  /// process, it witnesses nothing.
  GroupWitness();
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;
  ~GroupWitness();

  /// Ask once for each signal that comes. A "no" takes a moment.
  [[nodiscard]] bool has_had(int signal) const;

 private:
  Descriptor socket_;
  pid_t id_ = -1;
};

}  // namespace weir::pipeline::shell
