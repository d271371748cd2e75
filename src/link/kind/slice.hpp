/// A stretch of a run: as its time line stores it, and as it is printed while the run goes on.
#pragma once

#include <string>

#include <weir/link.hpp>

namespace weir::link {

Fields stored_slice(const Progress& slice);

/// "941 Mbit/s, round trip 12.1 ms, window 1,380 KiB, 0 retransmits".
std::string describe_slice(const Progress& slice);
/// One JSON object, with the time line's keys and `traffic`.
std::string slice_as_json(const Progress& slice);

}  // namespace weir::link
