/// Whether two results may be taken together.
#pragma once

#include <weir/value.hpp>

namespace weir::report {

/// True if environment_differences() would find none, but quick enough for thousands of files.
bool is_same_system(const Fields& one, const Fields& other);

}  // namespace weir::report
