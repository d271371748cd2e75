#include "link/session/admission.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/lower_case.hpp"
#include "core/require.hpp"
#include "host/environment/capture.hpp"
#include "link/engine/lane_threads.hpp"
#include "link/memory/gpu.hpp"
#include "link/memory/memory.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {
namespace {

/// Enough for any one client on sockets within the other default limits.
constexpr std::uint64_t usual_memory_cap = 1 << 30;
/// A byte of JSON can become 20 bytes of Value, and a list that grows holds three times its size.
constexpr std::uint64_t parsed_bytes_per_byte = 64;

/// Half is left for the kernel's socket buffers, and for whatever else runs there.
std::uint64_t default_memory_cap() { return std::min(usual_memory_cap, host::usable_memory() / 2); }

/// Rounded up.
std::string in_mebibytes(std::uint64_t bytes) {
  return fmt::format("{} MiB", ((bytes - 1) >> 20) + 1);
}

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

std::size_t client_message_limit(std::size_t lanes) {
  return (32 << 10) + lanes * max_address_bytes;
}

std::uint64_t server_bytes(const Plan& plan) {
  return LaneThreads::bytes_at_server(plan) +
         parsed_bytes_per_byte * client_message_limit(plan.lanes().size());
}

Admission::Admission(const ServerLimits& limits)
    : max_clients_(limits.clients),
      max_bytes_(limits.memory ? *limits.memory : default_memory_cap()) {}

Admission::Ticket::Ticket(Admission& admission, std::uint64_t bytes)
    : admission_(admission), bytes_(bytes) {
  const std::string need = fmt::format("the run needs {}", in_mebibytes(bytes));
  const std::string cap = "--max-memory of " + in_mebibytes(admission.max_bytes_);
  require(
      bytes <= admission.max_bytes_,
      fmt::format("{}, over this server's {}; raise that, or lower --size, --streams or --batch",
                  need, cap));
  const std::scoped_lock lock(admission.mutex_);
  if (admission.tickets_.size() >= admission.max_clients_) {
    throw MeasureError(fmt::format("it is busy, at its --max-clients of {}; try again later",
                                   admission.max_clients_));
  }
  if (bytes > admission.max_bytes_ - admission.bytes_taken_) {
    throw MeasureError(fmt::format(
        "it is busy: {}, and other clients hold {} of its {}; try again later, or lower --size or "
        "--streams",
        need, in_mebibytes(admission.bytes_taken_), cap));
  }
  for (Ticket* other : admission.tickets_) other->shared_ = shared_ = true;
  admission.tickets_.push_back(this);
  admission.bytes_taken_ += bytes;
}

Admission::Ticket::~Ticket() {
  const std::scoped_lock lock(admission_.mutex_);
  admission_.tickets_.remove(this);
  admission_.bytes_taken_ -= bytes_;
}

}  // namespace weir::link
