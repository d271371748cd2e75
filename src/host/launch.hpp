/// What the launcher of an MPI job has told this process, which is known before MPI starts.
#pragma once

#include <cstddef>
#include <optional>

namespace weir::host {

struct Launch {
  std::size_t rank = 0;
  /// Not every launcher says.
  std::optional<std::size_t> size;
  /// It was srun, and gave the ranks no way to find each other.
  bool lacks_wiring = false;
};

/// Nothing if no launcher started this process.
std::optional<Launch> find_launch();

}  // namespace weir::host
