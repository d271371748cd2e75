/// What a server does with one connection, from the challenge to the report.
#pragma once

#include "link/control/connection.hpp"
#include "link/session/admission.hpp"
#include "link/transports/shared_port.hpp"

namespace weir::link {

/// What all of a server's connections share.
struct Service {
  const ServerOptions& options;
  Admission& admission;
  SharedPort& port;
};

/// For the log: "tcp for 5.00 s, forward 1 MiB x 1 received at 941 Mbit/s". `bytes` are those that
/// the server sent or received of each flow.
std::string describe_run(const Plan& plan, Seconds time, std::span<const std::uint64_t> bytes,
                         bool was_shared);

/// Sets `admitted` once the caller has been given a place, or has joined a run that has one.
/// Whatever the caller does, it returns within the server's time limits, with a line for the log;
/// that is empty for a connection that was only a part of some run.
std::string serve_caller(control::Connection& connection, const Service& service,
                         std::atomic<bool>& admitted);

}  // namespace weir::link
