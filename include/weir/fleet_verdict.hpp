/// What a fleet's result says, for programs that read stored ones. docs/fleet-verdict.md has the
/// method, and docs/results.md the keys.
///
///     weir::Result result = weir::load_result("fleet.json");
///     weir::judge_unfinished_fleets(result);
///     if (weir::needs_attention(result.runs.front())) alert();
#pragma once

#include <weir/run.hpp>

namespace weir {

/// A job that died leaves its pairs' runs, and a summary with no figures and no verdict. This adds
/// both, from the rounds that it finished. Other runs are left as they are.
void judge_unfinished_fleets(Result& result);

/// Whether a fleet's summary is not valid, blames something, or has suspects left.
[[nodiscard]] bool needs_attention(const Run& summary);

}  // namespace weir
