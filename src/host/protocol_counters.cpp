#include "host/protocol_counters.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "core/text.hpp"
#include "host/kernel_file.hpp"

namespace weir::host {
namespace {

std::optional<std::uint64_t> sum_of(int family, std::initializer_list<const char*> names) {
  const auto text = read_kernel_file(family == AF_INET ? "/proc/thread-self/net/snmp"
                                                       : "/proc/thread-self/net/snmp6");
  if (!text) return std::nullopt;
  return sum_of_counters(*text, family, names);
}

}  // namespace

std::uint64_t sum_of_counters(const std::string& text, int family,
                              std::initializer_list<const char*> names) {
  std::uint64_t sum = 0;
  const auto add = [&](std::string name, std::string_view count) {
    std::erase_if(name, [](char letter) { return letter == ':' || letter == '6'; });
    if (std::ranges::count(names, name) > 0) sum += parse_number<std::uint64_t>(count).value_or(0);
  };
  // IPv6 has lines such as "Ip6InHdrErrors 0", and IPv4 pairs: "Ip: InReceives ...", "Ip: 12 ...".
  const std::vector<std::string_view> parts = split(text, family == AF_INET ? "\n" : " \t\n");
  for (std::size_t at = 0; at + 1 < parts.size(); at += 2) {
    if (family != AF_INET) add(std::string{parts[at]}, parts[at + 1]);
    const std::vector<std::string_view> heading = split(parts[at]);
    const std::vector<std::string_view> counts = split(parts[at + 1]);
    for (std::size_t column = 1; column < std::min(heading.size(), counts.size()); ++column) {
      add(std::string{heading[0]}.append(heading[column]), counts[column]);
    }
  }
  return sum;
}

std::optional<std::uint64_t> protocol_drops(int family) {
  return sum_of(family, {"IpInHdrErrors", "IpInDiscards", "IpReasmFails", "UdpInCsumErrors"});
}

std::optional<std::uint64_t> output_discards(int family) {
  return sum_of(family, {"IpOutDiscards"});
}

std::optional<std::uint64_t> icmp_errors(int family) {
  return sum_of(
      family, {"IcmpInDestUnreachs", "IcmpInPktTooBigs", "IcmpInParmProbs", "IcmpInParmProblems"});
}

}  // namespace weir::host
