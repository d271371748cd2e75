#include "micro/session/streams.hpp"

#include <cstdio>
#include <iostream>

#include "core/descriptor.hpp"
#include "core/printable.hpp"

namespace weir::micro {

void flush_streams() {
  std::cout.flush();
  std::clog.flush();
  std::fflush(stdout);
  std::fflush(stderr);
}

void print(std::string_view text) {
  flush_streams();
  write_all(STDOUT_FILENO, text, "cannot write to stdout");
}

void print_error(std::string_view text) {
  flush_streams();
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void remark(std::string_view message) { print_error("weir: " + printable(message) + '\n'); }

}  // namespace weir::micro
