/// `weir throughput --iperf3`: Weir's options, plan and record, with an iperf3 server at the far
/// end.
#pragma once

#include "link/session/client.hpp"

namespace weir::link::iperf3 {

/// As plan_throughput(). It refuses what such a server cannot do, or might not.
Plan plan_against_server(const LinkOptions& given, const Path& path);

struct FoundServer {
  std::vector<host::Address> addresses;
  std::uint16_t port;
  std::optional<host::Address> source;
};

/// As the rest of run_client(), for a record that has its host.
void measure(const FoundServer& server, const Planner& plan, const Watch& watch, Record& record);

}  // namespace weir::link::iperf3
