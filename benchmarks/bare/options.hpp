/// The command line that all the bare programs share. Each ignores what does not apply to it.
#pragma once

#include <chrono>
#include <cstddef>

namespace bare {

using Seconds = std::chrono::duration<double>;

struct Options {
  std::size_t size = 64;  ///< Payload bytes in a message.
  Seconds warmup{0.1};
  Seconds seconds{1.0};
  std::size_t client_cpu = 0;
  std::size_t server_cpu = 1;
  double rate = 10'000;  ///< The packets a second that the gap observer expects.
  std::size_t connections = 1000;
  bool offload = false;
  bool discard = false;
  bool udp = false;
  bool uring = false;
};

/// Calls `program` with the parsed options, and returns the exit status: 0, 2 for bad arguments or
/// 3 for a failure. SIGALRM ends a program that overstays its run by half a minute.
int run_program(int argc, char** argv, void (*program)(const Options&));

}  // namespace bare
