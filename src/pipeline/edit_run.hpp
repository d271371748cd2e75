/// Changes to an analysed run, for a source that knows more than the analysis can.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <weir/run.hpp>

namespace weir::pipeline {

/// Calls `edit` with each object in one of the run's lists, such as "stages", and its position.
/// Those for which it gives false are taken out.
void edit_list(Run& run, std::string_view list,
               const std::function<bool(Fields&, std::size_t)>& edit);

/// A text of the verdict, such as "limit" or "stage"; empty if there is none.
std::string verdict_text(const Run& run, std::string_view key);
/// The run must have a verdict.
void set_repair(Run& run, std::string repair);

/// Makes the run invalid for this reason alone, with no verdict and nothing that follows from one.
void withdraw_verdict(Run& run, std::string reason);

}  // namespace weir::pipeline
