/// The standard streams, which a suite shares with the program around it.
#pragma once

#include <string_view>

namespace weir::micro {

/// Sends on what the program has printed, through stdio or iostreams.
void flush_streams();

/// Each comes after what the program has printed, and is sent at once. This throws MeasureError.
void print(std::string_view text);
void print_error(std::string_view text);
/// One line on the standard error, after "weir: ".
void remark(std::string_view message);

}  // namespace weir::micro
