/// The files that hold the code of a plan's programs, so that two builds never pass for repeats.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sweep/plan.hpp"

namespace weir::sweep {

/// Of a file's contents each. They name no path, so an anonymous sweep can keep them.
using Digests = std::multiset<std::string>;

class ProgramFiles {
 public:
  /// Reads the executables and scripts that the cells' arguments name, and their own libraries.
  explicit ProgramFiles(const SweepPlan& plan);

  [[nodiscard]] Digests digests() const;
  /// Says what changed; empty if each of the earlier files is still here.
  [[nodiscard]] std::string change_since(const Digests& earlier) const;
  /// After a run. Throws MeasureError if the cell's program changed. Any other file that did may be
  /// one that the cell builds: it leaves `watched`, and the result is true.
  bool recheck(std::size_t cell, Digests& watched);

 private:
  struct CodeFile {
    std::filesystem::file_time_type written;
    std::string digest;
    /// It is run as it stands, so no cell can be meant to build it.
    bool is_program = false;
    std::vector<std::string> libraries;
  };

  void add(std::size_t cell, const std::string& path, bool is_program);

  std::map<std::string, CodeFile> files_;
  std::vector<std::set<std::string>> paths_of_cells_;
};

}  // namespace weir::sweep
