/// iperf3's command line, with its meanings, defaults and units.
#pragma once

#include "core/arguments.hpp"
#include "link/iperf3/server_front.hpp"

namespace weir::link::iperf3 {

struct Invocation {
  bool is_server = false;
  bool wants_version = false;
  /// Of the server, at a client.
  std::optional<std::string> host;
  std::uint16_t port = iperf3_port;
  std::string bind;
  std::string device;
  IpVersion ip_version = IpVersion::any;
  std::string log_file;
  std::string pid_file;
  std::optional<Seconds> receive_timeout;
  /// A client takes its style, connections and core from here too.
  ServerFront front;

  bool is_daemon = false;
  bool is_one_off = false;
  std::optional<Seconds> idle_timeout;
  std::uint64_t max_clients = 256;

  /// A `block_size` of 0 follows the path.
  TestSettings settings;
  bool has_rate = false;
  bool has_time = false;
  std::uint64_t first_port = 0;
  /// About as long as the kernel tries.
  Seconds connect_timeout{130};
};

void declare_flags(Arguments& arguments, Invocation& invocation);

/// Reads as getopt_long() does, and so not on two threads at once. Throws InputError.
Invocation read_flags(std::span<const std::string> words);

}  // namespace weir::link::iperf3
