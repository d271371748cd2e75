/// The kernel's IP and UDP counters, for the calling thread's network namespace.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>

namespace weir::host {

/// Incoming packets dropped for a bad header or checksum, a failed reassembly or a lack of memory.
/// Full socket buffers are left out: each socket counts its own. `family` is AF_INET or AF_INET6.
std::optional<std::uint64_t> protocol_drops(int family);

/// Outgoing packets that the kernel discarded, as a firewall makes it do.
std::optional<std::uint64_t> output_discards(int family);

/// ICMP messages received, of the kinds that can fail a call on a connected socket.
std::optional<std::uint64_t> icmp_errors(int family);

/// From the text of /proc/net/snmp, or of snmp6. One that is not there counts as 0.
std::uint64_t sum_of_counters(const std::string& text, int family,
                              std::initializer_list<const char*> names);

}  // namespace weir::host
