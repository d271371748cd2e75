/// The server's side of one control connection, from the challenge to the report.
#pragma once

#include <atomic>
#include <string>

#include "link/control/connection.hpp"
#include "link/session/roster.hpp"

namespace weir::link {

/// Sets `admitted` once the client has proved its token and asked for a run. Whatever the client
/// does, it returns within the server's time limits, with a line for the log.
std::string serve_client(control::Connection& connection, const ServerOptions& options,
                         Roster& roster, std::atomic<bool>& admitted);

}  // namespace weir::link
