/// The kernel's IP and UDP counters, for the calling thread's network namespace.
#pragma once

#include <cstdint>
#include <optional>

namespace weir::host {

/// Incoming packets dropped for a bad header or checksum, a failed reassembly or a lack of memory.
/// Full socket buffers are left out: each socket counts its own. `family` is AF_INET or AF_INET6.
std::optional<std::uint64_t> protocol_drops(int family);

/// Outgoing packets that the kernel discarded, as a firewall makes it do.
std::optional<std::uint64_t> output_discards(int family);

/// ICMP messages received, of the kinds that can fail a call on a connected socket.
std::optional<std::uint64_t> icmp_errors(int family);

}  // namespace weir::host
