/// Reads the result document as it is parsed, a run at a time.
#pragma once

#include <weir/report.hpp>

#include "report/json.hpp"

namespace weir::report {

/// Options that put the document's runs into `runs`.
json::ReadOptions stream_runs_into(std::vector<Run>& runs, Keep keep);
/// Checks what is left of the document after that, and joins the two.
Result finish_document(const Value& rest, std::vector<Run> runs);

}  // namespace weir::report
