#include "link/kind/console.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "host/tcp.hpp"
#include "link/memory/memory.hpp"
#include "report/one_line.hpp"

namespace weir::link {
namespace {

std::string memory_at(std::string_view end, std::string_view memory, std::string_view path) {
  if (memory.empty() || memory == name_of(Memory::host)) return "";
  return join_known({fmt::format("{} memory at the {}", memory, end), std::string{path}}, " by ");
}

std::string pool_title(const Run& run) {
  const PoolKeys& keys = latency_kind().pool;
  const auto connections = keys.connections.of(run);
  if (!connections) return "";
  const auto reply = keys.reply_size.of(run);
  return join_known(
      {reply && reply != link_keys().size.of(run) ? "replies of " + format_size(*reply) : "",
       report::counted(*connections, "connection") + (keys.reconnect.of(run) ? " at once" : "")});
}

}  // namespace

std::optional<std::uint64_t> mss_in_effect(const Run& run) {
  const LinkKind& keys = link_keys();
  const std::optional<std::uint64_t> asked = keys.mss.of(run);
  const std::optional<std::uint64_t> mtu = keys.mtu.of(run);
  const std::uint64_t headers = host::tcp_headers(keys.ip_version.of(run) == 6);
  return asked && mtu && *mtu > headers ? std::min(*asked, *mtu - headers) : asked;
}

std::string console_title(const Run& run) {
  const LinkKind& keys = link_keys();
  const auto size = keys.size.of(run);
  const std::string traffic =
      join_known({keys.transport.node(run).text(), keys.operation.node(run).text(),
                  size ? format_size(*size) : ""},
                 " ");
  std::string port = keys.client_interface.of(run).text();
  if (port.empty()) port = keys.client.device.of(run);
  const bool tells_direction =
      keys.direction.of(run) == Direction::reverse || keys.bidirectional.of(run);
  const std::optional<bool> offload = keys.offload.node(run).boolean();
  const std::optional<std::uint64_t> mss = mss_in_effect(run);
  const MetricKey& seconds = throughput_kind().seconds;
  return report::one_line(join_known({
      join_known({traffic.empty() ? run.name : traffic, port}, " on "),
      tells_direction ? keys.direction.node(run).text() : "",
      pool_title(run),
      keys.streams.of(run) > 1U ? keys.streams.node(run).text() + " streams" : "",
      offload == true ? "offload" : "",
      offload == false ? "no offload" : "",
      memory_at("client", keys.memory.of(run), keys.client.gpu_path.of(run)),
      memory_at("server", keys.server_memory.of(run), keys.server.gpu_path.of(run)),
      keys.discard.of(run) ? "payload discarded" : "",
      keys.zero_copy.of(run) ? "zero copy" : "",
      keys.mptcp.of(run) ? "MPTCP" : "",
      keys.iperf3.of(run) ? "against iperf3" : "",
      keys.dscp.of(run) ? "DSCP " + keys.dscp.node(run).text() : "",
      mss ? fmt::format("MSS {}", *mss) : "",
      keys.multicast.node(run).exists() ? "to " + keys.multicast.node(run).text() : "",
      keys.verify.of(run) ? "verified" : "",
      seconds.of(run) ? shown(seconds, run) : "",
  }));
}

std::string shown(const MetricKey& metric, const Run& run) {
  const std::optional<double> value = metric.of(run);
  return value ? report::format(*value, metric.unit) : "unknown";
}

std::string labelled(std::string label, std::string text) {
  if (text.empty()) return "";
  return report::labelled_lines(std::array{report::Statement{std::move(label), std::move(text)}});
}

std::string drops_line(const Run& run) {
  const std::vector<std::string> shared = link_keys().shared_drop_counters.of(run);
  std::vector<std::string> causes;
  for (const auto& [cause, stored] : link_keys().drops.of(run).entries()) {
    const double count = stored.number().value_or(0);
    if (count == 0) continue;
    causes.push_back(fmt::format(
        "{} {}{}", cause, report::format(count, Unit::count),
        std::ranges::count(shared, cause) > 0 ? " (other traffic shares this counter)" : ""));
  }
  return labelled("drops", join_known(causes));
}

}  // namespace weir::link
