/// The server's side of one control connection, from the challenge to the report.
#pragma once

#include <atomic>
#include <string>

#include "link/control/connection.hpp"
#include "link/session/admission.hpp"

namespace weir::link {

/// Sets `admitted` once the client has been given a place. Whatever the client
/// does, it returns within the server's time limits, with a line for the log.
std::string serve_client(control::Connection& connection, const ServerOptions& options,
                         Admission& admission, std::atomic<bool>& admitted);

}  // namespace weir::link
