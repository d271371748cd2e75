/// What the launcher has told this process, which is known before MPI starts.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "fleet/job/messenger.hpp"

namespace weir::fleet {

struct Launch {
  std::size_t rank = 0;
  /// Not every launcher says.
  std::optional<std::size_t> size;
  /// It was srun, and gave the ranks no way to find each other.
  bool lacks_wiring = false;
};

/// Nothing if no launcher started this process.
std::optional<Launch> find_launch();

/// Loads MPI, and joins the job. Throws as Fleet's constructor does.
std::unique_ptr<Messenger> join_job(const int* communicator);

}  // namespace weir::fleet
