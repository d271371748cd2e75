/// The result document, a run at a time.
#pragma once

#include <optional>

#include <weir/report.hpp>

#include "fleet/kind/pairs.hpp"
#include "report/json.hpp"

namespace weir::report {

inline constexpr std::int64_t schema_version = 1;

Value store_run(const Run& run);

/// Takes the runs as they are parsed. The pairs of an abridged fleet are folded into its summary.
class RunCollector {
 public:
  /// They refer to the collector.
  json::ReadOptions options(Keep keep);
  /// Checks what is left of the document after that, and joins the two.
  Result finish(const Value& rest);

 private:
  void take(const Fields& stored);
  void end_fleet();

  std::vector<Run> runs_;
  std::size_t taken_ = 0;
  /// Of the last run.
  std::optional<PairTable> pairs_;
};

}  // namespace weir::report
