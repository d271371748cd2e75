/// A fleet's result document while its job runs: whole after each round, and only ever added to.
#pragma once

#include <chrono>
#include <filesystem>

#include <weir/run.hpp>

#include "core/descriptor.hpp"

namespace weir::fleet {

/// Both throw MeasureError, and leave the document as it was.
class GrowingDocument {
 public:
  /// Replaces the file.
  GrowingDocument(const std::filesystem::path& path, const Result& so_far);
  /// `runs` are as fleet/kind/document.hpp appends them.
  void append(std::string runs);

 private:
  Descriptor file_;
  std::string cannot_write_;
  /// Of the last run.
  off_t end_ = 0;
  std::chrono::steady_clock::time_point synced_;
};

}  // namespace weir::fleet
