#include "link/transports/dpdk/lease.hpp"

#include <rte_devargs.h>
#include <rte_ethdev.h>

#include <bit>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include <fmt/format.h>

#include "core/require.hpp"
#include "host/kernel_file.hpp"
#include "link/control/secrets.hpp"
#include "link/frames/stream_format.hpp"
#include "link/transports/dpdk/eal.hpp"

namespace weir::link::dpdk {
namespace {

struct LeasedDevices {
  std::mutex lock;
  /// By name, the arguments of the ports that --eal made, with which they can be made again.
  std::optional<std::map<std::string, std::string>> from_eal;
  std::set<std::string> in_use;
  std::map<std::string, std::unique_ptr<Device>> idle;
};

LeasedDevices& leased_devices() {
  static LeasedDevices devices;
  return devices;
}

std::map<std::string, std::string> present_ports() {
  std::map<std::string, std::string> arguments;
  for (const auto& [id, device] : ports()) {
    const std::string name = rte_dev_name(device);
    const rte_devargs* const given = rte_dev_devargs(device);
    const bool has_options = given != nullptr && given->args != nullptr && *given->args != '\0';
    arguments[device_name(name)] = name + (has_options ? std::string{","} + given->args : "");
  }
  return arguments;
}

bool has_no_iommu(const std::string& pci_address) {
  std::error_code unbound;
  const std::filesystem::path driver =
      std::filesystem::read_symlink("/sys/bus/pci/devices/" + pci_address + "/driver", unbound)
          .filename();
  return driver == "igb_uio" || driver == "uio_pci_generic" ||
         (driver == "vfio-pci" &&
          host::read_kernel_file("/sys/module/vfio/parameters/enable_unsafe_noiommu_mode") == "Y");
}

/// One end of a memif that joins the two ends of a run in this process, as loopback would.
std::string own_memif(const EndSetup& setup) {
  // Any user can list the socket and connect to it, but does not know the secret.
  static const std::string socket = control::make_secret();
  static const std::string secret = control::make_secret().substr(0, 20);
  const bool serves = setup.side == Side::server;
  const std::size_t buffer =
      std::bit_ceil(std::max(frames::longest_frame(setup), frames::least_buffer));
  return fmt::format(
      "net_memif_{0}_{1},role={0},bsize={1},socket=/weir-{2}-{1},secret={3},rsize={4}",
      serves ? "server" : "client", buffer, socket, secret, buffer <= 256 ? 11 : 10);
}

std::string choose(const std::string& asked, const EndSetup* run,
                   const std::map<std::string, std::string>& from_eal) {
  if (!asked.empty()) {
    const auto known = from_eal.find(device_name(asked));
    return known != from_eal.end() ? known->second : asked;
  }
  if (run != nullptr && run->own_peer && from_eal.empty()) return own_memif(*run);
  require(from_eal.size() == 1,
          "dpdk needs a --device at each end: a PCI address, or a virtual device and its options");
  return from_eal.begin()->second;
}

}  // namespace

Lease::Lease(const DeviceOptions& options, const EndSetup* run) {
  const std::string asked = device_name(options.name);
  const bool is_nic = is_pci_address(asked);
  start_eal(options.eal, {.huge_pages = is_nic || (run != nullptr &&
                                                   run->plan.memory(run->side) == Memory::huge),
                          .physical_addresses = is_nic && has_no_iommu(asked)});
  LeasedDevices& devices = leased_devices();
  const std::scoped_lock hold(devices.lock);
  if (!devices.from_eal) devices.from_eal = present_ports();
  const std::string arguments = choose(options.name, run, *devices.from_eal);
  const std::string name = device_name(arguments);
  if (devices.in_use.contains(name)) {
    throw MeasureError(fmt::format("{} is in use by another run", name));
  }
  auto idle = devices.idle.extract(name);
  device_ = idle ? std::move(idle.mapped()) : std::make_unique<Device>(arguments);
  devices.in_use.insert(name);
  label_ = options.name.empty() && devices.from_eal->empty() ? "memif" : name;
}

Lease::~Lease() {
  LeasedDevices& devices = leased_devices();
  const std::scoped_lock hold(devices.lock);
  const std::string name = device_->facts().name;
  devices.in_use.erase(name);
  device_->stop_steering();
  if (device_->is_hardware() || device_->is_memif()) devices.idle[name] = std::move(device_);
  device_.reset();
}

}  // namespace weir::link::dpdk
