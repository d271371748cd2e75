/// What a function is called in a report, and whose it is.
#pragma once

#include <string>
#include <string_view>

#include "watch/stacks/call_tree.hpp"

namespace weir::watch {

/// Without the compiler's ".cold" or ".isra.0" and the linker's "@@GLIBC_2.17".
std::string_view without_suffix(std::string_view symbol);
/// "store::commit" for the symbol of `int store::commit<Row>(Row const&) const`.
std::string plain_name(std::string_view symbol);
Author author_of(std::string_view name, std::string_view file_name);

}  // namespace weir::watch
