/// How many descriptors a table may hold.
#pragma once

#include <sys/resource.h>

#include <cstdint>

namespace weir::host {

/// The soft limit of the process, which is first raised to the hard one if it is under `wanted`.
inline std::uint64_t raise_descriptor_limit(std::uint64_t wanted = RLIM_INFINITY) {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return wanted;
  if (files.rlim_cur >= wanted) return files.rlim_cur;
  // All the way, so that two threads that raise it at once agree.
  const rlimit raised{files.rlim_max, files.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : files.rlim_cur;
}

}  // namespace weir::host
