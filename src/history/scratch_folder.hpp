/// A private temporary folder that goes with its owner, even after `kill -9`.
#pragma once

#include <sys/types.h>

#include <filesystem>

#include "core/descriptor.hpp"

namespace weir::history {

class ScratchFolder {
 public:
  /// Throws MeasureError.
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Makes a folder of that name in it, or empties the one that is there.
  [[nodiscard]] std::filesystem::path fresh(const std::filesystem::path& name) const;

 private:
  std::filesystem::path path_;
  /// A shell waits for this to close, and then removes the folder.
  Descriptor held_;
  pid_t remover_ = 0;
};

}  // namespace weir::history
