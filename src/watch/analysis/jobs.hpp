/// Sorts threads into jobs: those of one program and name that spend their time in the same code.
#pragma once

#include <optional>
#include <set>
#include <unordered_map>

#include "watch/recording.hpp"

namespace weir::watch {

using JobId = std::uint32_t;

struct Job {
  /// No two are the same.
  std::string name;
  std::size_t threads = 0;
  std::set<int> processes;
};

struct Jobs {
  std::vector<Job> all;
  /// By a thread's serial number.
  std::unordered_map<std::uint64_t, JobId> of_thread;
};

Jobs find_jobs(const Recording& recording);

}  // namespace weir::watch
