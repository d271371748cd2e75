#include "fleet/job/rank_info.hpp"

#include <sys/utsname.h>

#include <algorithm>

#include <fmt/format.h>

#include <weir/environment.hpp>
#include <weir/report.hpp>

#include "core/require.hpp"
#include "core/text.hpp"
#include "fleet/job/options.hpp"
#include "fleet/summary.hpp"
#include "host/cpus.hpp"
#include "host/interfaces.hpp"

namespace weir::fleet {
namespace {

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

std::string network_of(const host::Subnet& subnet) {
  std::vector<std::byte> bytes(subnet.address.bytes().begin(), subnet.address.bytes().end());
  for (std::size_t bit = subnet.prefix; bit < 8 * bytes.size(); ++bit) {
    bytes[bit / 8] &= ~(std::byte{0x80} >> (bit % 8));
  }
  return fmt::format("{}/{}", host::Address::of_bytes(bytes).text(), subnet.prefix);
}

/// An interface that has lost its carrier is among them: its pairs are to fail, and not to move to
/// another network.
void add_addresses(RankInfo& info, const FleetOptions& options) {
  const auto wanted =
      options.subnet.empty() ? std::nullopt : std::optional{parse_subnet(options.subnet)};
  const auto subnets = host::own_subnets();
  const auto interfaces = host::all_interfaces();
  if (!subnets || !interfaces) throw MeasureError("the kernel refused to list the interfaces");
  const Fields here = environment(options.interface);
  for (const host::Subnet& subnet : *subnets) {
    const auto interface =
        std::ranges::find(*interfaces, subnet.interface, &host::Interface::index);
    if (subnet.is_link_local || interface == interfaces->end()) continue;
    // Copies of one virtual machine can have the same machine and namespace numbers.
    info.stack += ' ' + subnet.address.text();
    const IpVersion other = subnet.address.family() == AF_INET ? IpVersion::v6 : IpVersion::v4;
    if (options.ip_version == other || (wanted && !wanted->contains(subnet.address)) ||
        (!options.interface.empty() && interface->name != options.interface)) {
      continue;
    }
    const Fields facts = facts_of(here, interface->name);
    const double speed = Node{facts}[fleet_kind().host.speed].number().value_or(0);
    info.addresses.push_back({interface->name, subnet.address.text(), network_of(subnet),
                              subnet.address.is_loopback(), speed});
  }
}

}  // namespace

host::Subnet parse_subnet(const std::string& text) {
  const std::size_t slash = text.find('/');
  const auto address = host::Address::parse(text.substr(0, slash));
  const auto prefix = parse_number<unsigned>(text.substr(slash + 1));
  require(address && prefix && *prefix <= 8 * address->bytes().size(),
          fmt::format("--subnet: \"{}\" is not a subnet; try 10.1.0.0/16", text));
  return {.address = *address, .prefix = *prefix};
}

RankCutOff::RankCutOff(std::size_t rank, const std::exception& cause)
    : MeasureError(fmt::format("rank {} on {}: {}", rank, host_name(), cause.what())) {}

RankInfo describe_rank(const FleetOptions& options, bool writes_result) {
  try {
    check_fleet(options);
    if (writes_result && !options.out.empty()) check_writable(options.out);
    std::error_code ignored;
    RankInfo info{.name = host_name(),
                  .machine = host::machine_id(),
                  .stack = std::filesystem::read_symlink("/proc/thread-self/ns/net", ignored),
                  .traffic = describe_traffic(options),
                  .cores = host::usable_cpus().size()};
    if (info.machine.empty()) info.machine = info.name;
    add_addresses(info, options);
    return info;
  } catch (const std::exception& error) {
    return describe_refusal(error);
  }
}

RankInfo describe_refusal(const std::exception& error) {
  return {.name = host_name(), .problem = RankError::of(error)};
}

}  // namespace weir::fleet
