#include "link/session/admission.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "core/lower_case.hpp"
#include "core/require.hpp"
#include "host/environment/capture.hpp"
#include "link/engine/lane_threads.hpp"
#include "link/memory/gpu.hpp"
#include "link/memory/memory.hpp"
#include "link/transports/socket_transport.hpp"

namespace weir::link {
namespace {

/// Enough for any one client on sockets within the other default limits.
constexpr std::uint64_t usual_memory_cap = 1 << 30;

/// The kernel's records of a TCP socket that epoll watches, and Weir's own 30 bytes.
constexpr std::uint64_t bytes_per_connection = 4 << 10;

/// How long a silent client's run may take to leave. It looks ten times a second.
constexpr Seconds eviction_time{2};

/// A client that is behind may catch up, and its first messages may come at once.
constexpr double tolerated_rate_share = 1.25;
constexpr Seconds tolerated_head_start{2};

/// Half is left for whatever else runs there.
std::uint64_t default_memory_cap() { return std::min(usual_memory_cap, host::usable_memory() / 2); }

/// Rounded up.
std::string in_mebibytes(std::uint64_t bytes) {
  return fmt::format("{} MiB", ((bytes - 1) >> 20) + 1);
}

bool is_no_transport(std::string_view name) {
  return std::ranges::count(memory_names, name) > 0 || name == multicast_permit;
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
    if (is_no_transport(allowed.back())) continue;
    try {
      find_transport(name);
    } catch (const InputError&) {
      throw InputError(
          fmt::format("--allow takes rdma, dpdk, xdp, huge, cuda and multicast, not \"{}\"", name));
    }
  }
  return allowed;
}

void check_device(const std::vector<std::string>& allowed, const DeviceOptions& device) {
  if (device.name.empty() && device.eal.empty()) return;
  std::exception_ptr refusal;
  for (const std::string& name : allowed) {
    if (is_no_transport(name) || is_on_sockets(name)) continue;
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
  if (!plan.sockets.multicast.empty() &&
      std::ranges::count(plan.flows, Role::reverse, &Flow::role) > 0) {
    check(multicast_permit);
  }
}

std::size_t client_message_limit(std::size_t lanes) {
  return (32 << 10) + lanes * max_address_bytes;
}

std::uint64_t server_bytes(const Plan& plan) {
  const Flow& first = plan.flows.front();
  const ConnectionPool pool = first.pool.value_or(ConnectionPool{.connections = 0});
  return LaneThreads::bytes_at_server(plan) + pool.connections * bytes_per_connection +
         first.streams * pool.reply_size +
         parsed_bytes_per_byte * client_message_limit(plan.lanes().size());
}

std::uint64_t socket_bytes(const Plan& plan) {
  const Flow& first = plan.flows.front();
  std::uint64_t bytes = first.pool ? first.pool->connections * first.largest_message() : 0;
  if (!plan.socket_buffer) return bytes;
  const host::Socket socket(AF_UNIX, SOCK_DGRAM);
  ask_for_buffers(socket, plan.socket_buffer);
  const auto granted = [&](int buffer) {
    return static_cast<std::uint64_t>(socket.option(SOL_SOCKET, buffer).value_or(0));
  };
  for (const Flow& flow : plan.flows) {
    if (flow.role != Role::reverse) bytes += flow.streams * granted(SO_RCVBUF);
    if (flow.role != Role::forward) bytes += flow.streams * granted(SO_SNDBUF);
  }
  return bytes;
}

bool is_over_rate(const ServerLimits& limits, std::uint64_t bytes, Seconds time) {
  const double rate = 8 * static_cast<double>(bytes) / (time + tolerated_head_start).count();
  return limits.rate && rate > tolerated_rate_share * limits.rate->per_second;
}

Admission::Admission(const ServerLimits& limits)
    : max_clients_(limits.clients),
      max_bytes_(limits.memory ? *limits.memory : default_memory_cap()) {}

std::uint64_t Admission::bytes_taken() const {
  std::uint64_t sum = 0;
  for (const Ticket* ticket : tickets_) sum += ticket->bytes();
  return sum;
}

Admission::Ticket::Ticket(Admission& admission, Needs needs)
    : admission_(admission), needs_(needs) {
  require(bytes() <= admission.max_bytes_,
          fmt::format("the run needs {}, over this server's --max-memory of {}; raise that, or "
                      "lower --size, --streams, --connections, --batch or --socket-buffer",
                      in_mebibytes(bytes()), in_mebibytes(admission.max_bytes_)));
  std::unique_lock lock(admission.mutex_);
  std::list<Ticket*>& others = admission.tickets_;
  while (true) {
    const bool is_full = !obstacle().empty();
    const auto silent = std::ranges::find_if(others, [&](const Ticket* other) {
      return other->is_silent_ && (is_full || (needs_.is_scarce && other->needs_.is_scarce));
    });
    if (silent == others.end()) break;
    (*silent)->must_go_ = true;
    if (admission.freed_.wait_for(lock, eviction_time) == std::cv_status::timeout) break;
  }
  if (const std::string why = obstacle(); !why.empty()) throw NoPlace(why);
  meet_others();
  others.push_back(this);
}

Admission::Ticket::~Ticket() {
  const std::scoped_lock lock(admission_.mutex_);
  admission_.tickets_.remove(this);
  admission_.freed_.notify_all();
}

std::string Admission::Ticket::obstacle() const {
  if (admission_.tickets_.size() >= admission_.max_clients_) {
    return fmt::format("it is busy, at its --max-clients of {}; try again later",
                       admission_.max_clients_);
  }
  const std::uint64_t taken = admission_.bytes_taken();
  if (bytes() <= less(admission_.max_bytes_, taken)) return "";
  return fmt::format(
      "it is busy: the run needs {}, and other clients hold {} of its --max-memory of {}; try "
      "again "
      "later, or lower --size or --streams",
      in_mebibytes(bytes()), in_mebibytes(taken), in_mebibytes(admission_.max_bytes_));
}

void Admission::Ticket::meet_others() {
  for (Ticket* other : admission_.tickets_) {
    if (other != this && !other->is_silent_) other->shared_ = shared_ = true;
  }
}

void Admission::Ticket::set_silent(bool is_silent) {
  const std::scoped_lock lock(admission_.mutex_);
  if (must_go_) throw MeasureError("the client has not answered, and another needed its place");
  if (std::exchange(is_silent_, is_silent) && !is_silent) meet_others();
}

bool Admission::Ticket::fits(std::uint64_t kernel_bytes) {
  const std::scoped_lock lock(admission_.mutex_);
  more_ = less(kernel_bytes, needs_.socket_bytes);
  if (admission_.bytes_taken() <= admission_.max_bytes_) return true;
  // Only the run that holds the most has to end.
  return std::ranges::max(admission_.tickets_, {}, &Ticket::more_) != this;
}

}  // namespace weir::link
