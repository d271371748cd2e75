/// The keys of a plan, as people type and mistype them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::sweep {

/// In lower case, with "-" for "_".
std::string canonical(std::string_view key);
/// What a plan calls an option: "server-cpus" for "--server-cpus".
std::string option_key(std::string_view name);

/// `; did you mean "size"?` if one of `known` is close to `typed`, or else `otherwise`.
std::string suggest(std::string_view typed, const std::vector<std::string>& known,
                    std::string_view otherwise = "");

/// A message without its full stop, so that a sentence can go on.
std::string_view as_clause(std::string_view message);

}  // namespace weir::sweep
