#include "micro/session/streams.hpp"

#include <cstdio>
#include <iostream>

#include "core/descriptor.hpp"
#include "host/streams.hpp"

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
  host::print_error(text);
}

void remark(std::string_view message) {
  flush_streams();
  host::complain(message);
}

}  // namespace weir::micro
