#include "link/session/permissions.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/lower_case.hpp"
#include "core/require.hpp"
#include "link/memory/gpu.hpp"
#include "link/memory/memory.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {
namespace {

bool is_on_sockets(std::string_view transport) {
  return std::ranges::count(socket_transports(), transport, &Transport::name) > 0;
}

}  // namespace

std::vector<std::string> prepare_allowed(const std::vector<std::string>& names,
                                         const DeviceOptions& device) {
  std::vector<std::string> allowed;
  for (const std::string& name : names) {
    allowed.push_back(lower_case(name));
    if (allowed.back() == name_of(Memory::cuda)) Gpu::numbered(device.gpu);
    if (std::ranges::count(memory_names, allowed.back()) > 0) continue;
    try {
      find_transport(name);
    } catch (const InputError&) {
      throw InputError(
          fmt::format("--allow takes rdma, dpdk, xdp, huge and cuda, not \"{}\"", name));
    }
  }
  return allowed;
}

void check_device(const std::vector<std::string>& allowed, const DeviceOptions& device) {
  if (device.name.empty() && device.eal.empty()) return;
  std::exception_ptr refusal;
  for (const std::string& name : allowed) {
    if (std::ranges::count(memory_names, name) > 0 || is_on_sockets(name)) continue;
    try {
      return find_transport(name).check_device(device);
    } catch (const std::runtime_error&) {
      if (!refusal) refusal = std::current_exception();
    }
  }
  if (refusal) std::rethrow_exception(refusal);
  throw InputError("a server's --device and --eal need --allow rdma, dpdk or xdp");
}

void check_allowed(const Plan& plan, const std::vector<std::string>& allowed) {
  const auto check = [&](std::string_view name) {
    require(std::ranges::count(allowed, name) > 0,
            fmt::format("it does not offer {0}; start it as weir serve --allow {0}",
                        name.substr(0, 20)));
  };
  if (!is_on_sockets(plan.transport)) check(plan.transport);
  if (plan.server_memory != Memory::host) check(name_of(plan.server_memory));
}

}  // namespace weir::link
