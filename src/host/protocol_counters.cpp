#include "host/protocol_counters.hpp"

#include <sys/socket.h>

#include <map>
#include <sstream>
#include <string>

#include "host/kernel_file.hpp"

namespace weir::host {
namespace {

using Counters = std::map<std::string, std::uint64_t>;

/// Pairs of lines: "Ip: InReceives InHdrErrors ..." and "Ip: 12 0 ...".
Counters parse_v4(std::istringstream text) {
  Counters counters;
  for (std::string header, row; std::getline(text, header) && std::getline(text, row);) {
    std::istringstream names(header);
    std::istringstream values(row);
    std::string protocol;
    names >> protocol;
    values >> protocol;
    protocol.resize(protocol.find(':') == std::string::npos ? 0 : protocol.find(':'));
    for (std::string name; names >> name;) values >> counters[protocol + name];
  }
  return counters;
}

/// Lines such as "Ip6InHdrErrors 0". The 6 is taken out of the names.
Counters parse_v6(std::istringstream text) {
  Counters counters;
  for (std::string name; text >> name;) {
    std::erase(name, '6');
    text >> counters[name];
  }
  return counters;
}

std::optional<std::uint64_t> sum_of(int family, std::initializer_list<const char*> names) {
  const auto text = read_kernel_file(family == AF_INET ? "/proc/thread-self/net/snmp"
                                                       : "/proc/thread-self/net/snmp6");
  if (!text) return std::nullopt;
  return sum_of_counters(*text, family, names);
}

}  // namespace

std::uint64_t sum_of_counters(const std::string& text, int family,
                              std::initializer_list<const char*> names) {
  Counters counters = (family == AF_INET ? parse_v4 : parse_v6)(std::istringstream{text});
  std::uint64_t sum = 0;
  for (const char* name : names) sum += counters[name];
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
