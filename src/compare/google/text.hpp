/// What is said to a Google Benchmark program, and what it answers. Pure functions.
#pragma once

#include "compare/google/program.hpp"

namespace weir::compare::google {

/// No case has this name.
inline constexpr std::string_view matches_nothing = "^no case at all$";

/// The names in a listing, without what the suite itself prints around them. `empty_listing` is its
/// answer to matches_nothing, whose complaint marks where the names stand. Nothing without that.
std::optional<std::vector<std::string>> listed_names(std::string_view listing,
                                                     std::string_view empty_listing);

/// The times of one case in a JSON document. Throws Unmeasured, with a note that lacks the side, or
/// InputError.
ProcessTimes times_in(const Fields& document, const CaseName& wanted);

}  // namespace weir::compare::google
