/// Worktrees that their repository does not know of: each keeps its own HEAD and index, and only
/// reads the rest. So git works in them, and nothing is to be pruned afterwards.
#pragma once

#include "history/git.hpp"

namespace weir::history {

/// With the submodules that the user has checked out. Throws MeasureError.
void check_out(const Repository& repository, const Commit& commit, const fs::path& folder);

/// Every file as it is now, tracked or not, but for the ignored ones. Throws MeasureError.
void copy_working_tree(const Repository& repository, const fs::path& folder);

}  // namespace weir::history
