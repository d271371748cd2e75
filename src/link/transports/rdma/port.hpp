/// The port of an RDMA device that one end of a run uses.
#pragma once

#include <optional>
#include <string>

#include <weir/link.hpp>

#include "host/address.hpp"
#include "link/transports/rdma/verbs.hpp"

namespace weir::link::rdma {

struct RdmaPort {
  std::shared_ptr<ibv_context> context;
  ibv_device_attr limits{};
  std::uint8_t number = 0;
  ibv_port_attr state{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  ibv_gid_entry gid{};
  /// Packets carry the GIDs. Within an InfiniBand subnet they need not.
  bool global = false;
  std::uint16_t pkey_index = 0;
  std::uint16_t pkey = 0;
  /// The labels of the ports that were passed over.
  std::string others;

  [[nodiscard]] bool is_iwarp() const {
    return context->device->transport_type == IBV_TRANSPORT_IWARP;
  }
  [[nodiscard]] std::string label() const { return device() + "/" + std::to_string(number); }
  [[nodiscard]] std::string device() const { return context->device->name; }
  /// The device's in /sys.
  [[nodiscard]] std::string folder() const { return context->device->ibdev_path; }
  [[nodiscard]] std::optional<int> numa_node() const;
};

/// Throws InputError or MeasureError unless there is such a device, whatever its ports' state.
void require_device(const std::string& name);

/// The best active port and GID among those that `options` leave open; `local` is this end's
/// address on the control connection. Throws InputError or MeasureError, which say what there is.
RdmaPort open_port(const DeviceOptions& options, const host::Address& local, bool with_manager);

}  // namespace weir::link::rdma
