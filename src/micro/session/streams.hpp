/// The standard streams, which a suite shares with the program around it.
#pragma once

#include <cstdio>
#include <iostream>
#include <string_view>

#include "core/descriptor.hpp"
#include "core/result_stream.hpp"
#include "host/streams.hpp"

namespace weir::micro {

/// Sends on what the program has printed, through stdio or iostreams.
inline void flush_streams() {
  std::cout.flush();
  std::clog.flush();
  std::fflush(stdout);
  std::fflush(stderr);
}

/// Each comes after what the program has printed, and is sent at once. This throws MeasureError.
inline void print(std::string_view text) {
  flush_streams();
  write_all(STDOUT_FILENO, text, "cannot write to stdout");
}

/// For a format that programs read: it goes past a diversion of the standard output.
inline void print_result(std::string_view text) {
  flush_streams();
  write_all(result_stream(), text, "cannot write to stdout");
}

inline void print_error(std::string_view text) {
  flush_streams();
  host::print_error(text);
}

/// One line on the standard error, after "weir: ".
inline void remark(std::string_view message) {
  flush_streams();
  host::complain(message);
}

}  // namespace weir::micro
