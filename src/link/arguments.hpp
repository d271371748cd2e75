/// The options of the link commands, for the command line and for plans.
#pragma once

#include <weir/link.hpp>
#include <weir/report.hpp>

#include "core/arguments.hpp"

namespace weir::link {

/// What a latency run lists decides what it must keep.
struct LatencyArguments : LatencyOptions {
  ConsoleOptions console;
};

void declare_link(Arguments& arguments, LinkOptions& options);
void declare_latency(Arguments& arguments, LatencyArguments& options);
void declare_capacity(Arguments& arguments, CapacityOptions& options);

/// For each pair of a fleet: one size, and nothing about where the server is.
void declare_pair(Arguments& arguments, LatencyOptions& options, Seconds usual_time);
/// How a client reaches its server, but for the HOST.
void declare_connection(Arguments& arguments, std::optional<std::uint16_t>& port,
                        std::string& token, std::string& bind, IpVersion& version);
void declare_ip_version(Arguments& arguments, IpVersion& version);

/// The hardware of one end, for a client and for the server.
void declare_device(Arguments& arguments, DeviceOptions& device);

/// --token-file, with WEIR_TOKEN as its default. A token is never an argument, where `ps` would
/// show it.
void declare_token(Arguments& arguments, std::string& token);

std::uint16_t parse_port(const std::string& text);
/// As parse_rate(), where only bits a second make sense.
BitRate parse_bit_rate(const std::string& text);

}  // namespace weir::link
