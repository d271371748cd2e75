/// Tells what a program will call, before its main() has begun.
#pragma once

#include <string_view>

namespace weir::host {

/// The names of the libraries and symbols that this process's executable needs or exports, as the
/// linker spells them, each followed by a zero byte. Empty for a static executable.
std::string_view linked_names();

}  // namespace weir::host
