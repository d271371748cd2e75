#include "link/transports/rdma/port.hpp"

#include <arpa/inet.h>
#include <unistd.h>

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/descriptor.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "host/interfaces.hpp"
#include "host/kernel_file.hpp"
#include "host/numa.hpp"
#include "link/transports/rdma/gid.hpp"

namespace weir::link::rdma {
namespace {

std::string hardware_address_of(const host::Address& local) {
  for (const host::Subnet& own : host::own_subnets().value_or(std::vector<host::Subnet>{})) {
    if (!own.address.same_host_as(local)) continue;
    return host::interface_at(own.interface).value_or(host::Interface{}).hardware_address;
  }
  return {};
}

/// Keeps the ports that would do, and why others would not do.
class PortChoice {
 public:
  PortChoice(const DeviceOptions& options, const host::Address& local, bool with_manager)
      : options_(options), local_{local, hardware_address_of(local)}, with_manager_(with_manager) {}

  void consider(ibv_device* device) {
    if (device->transport_type == IBV_TRANSPORT_IWARP) {
      if (!with_manager_)
        return note(fmt::format("{} is iWARP, which needs --rdma-cm", device->name));
    } else if (device->transport_type != IBV_TRANSPORT_IB) {
      return note(fmt::format("{} is not InfiniBand, RoCE or iWARP", device->name));
    }
    try {
      RdmaPort port{own(ibv_open_device(device), fmt::format("open {}", device->name))};
      check_verb(ibv_query_device(port.context.get(), &port.limits), "query " + port.device());
      const std::uint64_t ports = port.limits.phys_port_cnt;
      const std::uint64_t first = options_.ib_port.value_or(1);
      if (first < 1 || first > ports) {
        return note(fmt::format("{} has no port {}, but {}{}", port.device(), first,
                                ports > 1 ? "1 to " : "", ports));
      }
      for (std::uint64_t number = first; number <= options_.ib_port.value_or(ports); ++number) {
        port.number = static_cast<std::uint8_t>(number);
        consider(port);
      }
    } catch (const MeasureError& error) {
      // The library gives ENOENT even where the file is there, but closed to this user.
      const std::string node = fmt::format("/dev/infiniband/{}", device->dev_name);
      note(access(node.c_str(), R_OK | W_OK) == 0
               ? error.what()
               : describe_errno(fmt::format("cannot open {} for {}", node, device->name)));
    }
  }

  [[nodiscard]] RdmaPort result() const {
    if (ports_.empty()) throw MeasureError("no RDMA port can be used" + reasons_);
    RdmaPort best = ports_[best_of(candidates_, local_)];
    std::set<std::string> others;
    for (const RdmaPort& port : ports_) others.insert(port.label());
    others.erase(best.label());
    best.others = fmt::to_string(fmt::join(others, ", "));
    return best;
  }

 private:
  void consider(RdmaPort& port) {
    const std::string name = fmt::format("port {} of {}", port.number, port.device());
    check_verb(ibv_query_port(port.context.get(), port.number, &port.state), "query " + name);
    if (port.state.state != IBV_PORT_ACTIVE) {
      return note(
          fmt::format("{} is not active, but {}", name, ibv_port_state_str(port.state.state)));
    }
    port.global = port.state.link_layer == IBV_LINK_LAYER_ETHERNET || options_.gid_index ||
                  (port.state.flags & IBV_QPF_GRH_REQUIRED) != 0;
    const std::uint64_t partition = options_.pkey_index.value_or(0);
    __be16 key = 0;
    const bool is_known =
        partition < port.state.pkey_tbl_len &&
        ibv_query_pkey(port.context.get(), port.number, static_cast<int>(partition), &key) == 0;
    if (is_known ? (ntohs(key) & 0x7fff) == 0 : options_.pkey_index.has_value()) {
      return note(fmt::format("{} has no partition at --pkey-index {}", name, partition));
    }
    port.pkey_index = static_cast<std::uint16_t>(partition);
    // The table is read from /sys, which a container may hide.
    constexpr std::uint16_t default_partition = 0xffff;
    port.pkey = is_known ? ntohs(key) : default_partition;
    // Such as "100 Gb/sec (4X EDR)".
    const std::string rate =
        host::read_kernel_file(fmt::format("{}/ports/{}/rate", port.folder(), port.number))
            .value_or("");
    std::string others;
    bool found = false;
    // An address handle has one byte for the index.
    const auto entries = static_cast<std::uint32_t>(std::min(port.state.gid_tbl_len, 256));
    for (std::uint32_t index = 0; index < entries; ++index) {
      if (ibv_query_gid_ex(port.context.get(), port.number, index, &port.gid, 0) != 0) continue;
      others += fmt::format("{} {}", others.empty() ? ", but" : ",", index);
      if (options_.gid_index.value_or(index) != index) continue;
      found = true;
      if (port.is_iwarp()) port.gid.gid_type = iwarp_gid_type;
      ports_.push_back(port);
      candidates_.push_back(
          {port.gid, parse_number<double>(rate.substr(0, rate.find(' '))).value_or(0)});
    }
    if (found) return;
    note(options_.gid_index ? fmt::format("{} has no GID {}{}", name, *options_.gid_index, others)
                            : name + " has no GID; give its interface an IP address");
  }

  void note(const std::string& reason) { reasons_ += (reasons_.empty() ? ": " : "; ") + reason; }

  const DeviceOptions& options_;
  Local local_;
  bool with_manager_;
  /// An entry in both for each GID.
  std::vector<RdmaPort> ports_;
  std::vector<Candidate> candidates_;
  std::string reasons_;
};

/// Those of that name, or all if it is empty; at least one.
struct Devices {
  explicit Devices(const std::string& name) {
    if (!list || count == 0) {
      throw MeasureError(
          "there is no RDMA device; it needs its kernel driver, the ib_uverbs module and the "
          "package ibverbs-providers");
    }
    std::string names;
    for (ibv_device* device : std::span{list.get(), static_cast<std::size_t>(count)}) {
      names += fmt::format("{}{}", names.empty() ? "" : ", ", device->name);
      if (name.empty() || name == device->name) named.push_back(device);
    }
    require(!named.empty(), fmt::format("there is no RDMA device \"{}\", but {}", name, names));
  }

  int count = 0;
  std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list{ibv_get_device_list(&count),
                                                            ibv_free_device_list};
  std::vector<ibv_device*> named;
};

}  // namespace

void require_device(const std::string& name) { const Devices found(name); }

std::optional<int> RdmaPort::numa_node() const { return host::numa_node_of(folder()); }

RdmaPort open_port(const DeviceOptions& options, const host::Address& local, bool with_manager) {
  const Devices devices(options.name);
  PortChoice choice(options, local, with_manager);
  for (ibv_device* device : devices.named) choice.consider(device);
  return choice.result();
}

}  // namespace weir::link::rdma
