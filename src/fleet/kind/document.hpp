/// The result document of a fleet: a line for each pair, so that it can be written a piece at a
/// time, and added to as rounds end.
#pragma once

#include "core/descriptor.hpp"
#include "fleet/kind/pairs.hpp"
#include "report/file.hpp"

namespace weir::fleet {

/// Whether a document that begins so was written here, or reformatted from one that was.
bool announces_fleet(std::string_view beginning);

/// Any result, with the folded pairs as runs again.
void write_fleet_document(const Result& result, const report::Sink& write);

/// These append a run that follows another.
void append_run(std::string& out, const Run& run);

class AbridgedRuns {
 public:
  /// The table must outlive it.
  explicit AbridgedRuns(const PairTable& table);
  void append(std::string& out, const PairRow& row) const;

 private:
  const PairTable* table_;
  std::string opening_;
  /// As they stand between a JSON string's quotes.
  std::vector<std::string> hosts_;
};

/// The document while its job runs: whole after each round, and only ever added to. Both functions
/// throw MeasureError, and leave the document as it was.
class GrowingDocument {
 public:
  /// Replaces the file.
  GrowingDocument(const std::filesystem::path& path, const Result& so_far);
  /// `runs` are as those above append them.
  void append(std::string runs);

 private:
  Descriptor file_;
  std::string cannot_write_;
  /// Of the last run.
  off_t end_ = 0;
  std::chrono::steady_clock::time_point synced_;
};

}  // namespace weir::fleet
