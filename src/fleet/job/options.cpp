#include "fleet/job/options.hpp"

#include <future>

#include <fmt/format.h>

#include "core/require.hpp"
#include "host/cpus.hpp"
#include "host/environment/capture.hpp"
#include "link/arguments.hpp"
#include "link/session/admission.hpp"
#include "link/session/planning.hpp"
#include "link/transports/transport.hpp"
#include "link/wire_value.hpp"
#include "report/json.hpp"
#include "report/model/quantity.hpp"

namespace weir::fleet {
namespace {

constexpr Seconds default_seconds{1};
constexpr const char* stand_in = "127.0.0.1";

void check_cores(const std::optional<CpuList>& cpus) {
  if (!cpus) return;
  std::async(std::launch::async, [&] {
    for (const int cpu : *cpus) host::pin_this_thread(cpu);
  }).get();
}

link::Plan plan_of_pair(const FleetOptions& options) {
  const LatencyOptions pair = pair_options(options, stand_in);
  return options.latency ? link::plan_latency(pair, {}) : link::plan_throughput(pair, {});
}

}  // namespace

void declare_fleet(Arguments& arguments, FleetOptions& options) {
  arguments.group("Fleet");
  arguments.choice<Pattern>("--pattern", pattern_names, "Who sends to whom (all-pairs)",
                            options.pattern);
  arguments.flag("--latency", "Measure round trips, not throughput", options.latency);
  arguments.text("--receiver", "HOST", "The name or rank that an incast goes to (0)",
                 options.receiver);
  arguments.group("Network");
  arguments.text("--interface", "NAME", "The interface to measure (the one most hosts share)",
                 options.interface);
  arguments.text("--subnet", "CIDR", "Or the subnet: 10.1.0.0/16", options.subnet);
  link::declare_ip_version(arguments, options.ip_version);
  arguments.parsed("-p,--port", "PORT", "Fix each host's control port, for a firewall",
                   options.port, link::parse_port);
  arguments.parsed("--data-ports", "RANGE", "And its data ports: 9400-9415", options.data_ports,
                   parse_port_range);
  arguments.parsed("--max-memory", "SIZE", "For the runs that one host serves at once (all it has)",
                   options.max_memory, parse_size);
  link::declare_pair(arguments, options, default_seconds);
}

LatencyOptions pair_options(const FleetOptions& options, const std::string& address) {
  LatencyOptions pair = static_cast<const LatencyOptions&>(options);
  pair.host = address;
  if (!pair.count && !pair.seconds) pair.seconds = default_seconds;
  return pair;
}

void check_pair(const FleetOptions& options, const std::string& address) {
  const LatencyOptions pair = pair_options(options, address);
  options.latency ? check_latency(pair) : check_throughput(pair);
}

void check_fleet(const FleetOptions& options) {
  require(options.host.empty() && options.bind.empty() && options.token.empty(),
          "a fleet finds its own hosts, addresses and token; give an interface or a subnet");
  require(!options.all_sizes, "a fleet measures one size");
  require(options.latency || (!options.load && !options.load_size && !options.load_streams),
          "--load, --load-size and --load-streams need --latency");
  require(!options.connections && !options.reply_size && !options.reconnect,
          "a fleet measures one connection for each stream, with replies as long as the requests");
  const bool is_incast = options.pattern == Pattern::incast;
  require(is_incast || options.receiver.empty(), "--receiver needs --pattern incast");
  require(!is_incast || options.latency || options.direction == Direction::forward,
          "in an incast all send to one, so it takes no --reverse or --bidirectional");
  check_pair(options, stand_in);
  require(!link::find_transport(options.transport).traits().frames ||
              (!is_incast && options.pattern != Pattern::ring),
          fmt::format("{} takes a port for one run at a time; use --pattern pairs or all-pairs",
                      options.transport));
  check_cores(options.cpus);
  check_cores(options.server_cpus);
}

void check_memory(const FleetOptions& options, std::uint64_t runs) {
  const std::uint64_t cap = options.max_memory.value_or(host::usable_memory());
  const std::uint64_t each = link::server_bytes(plan_of_pair(options));
  require(runs <= cap / each,
          fmt::format("it would serve {} at once, of up to {} MiB each, and may use {} MiB; lower "
                      "--size or --streams, or raise --max-memory",
                      report::counted(runs, "run"), (each >> 20) + 1, cap >> 20));
}

std::string describe_traffic(const FleetOptions& options) {
  link::Plan plan = plan_of_pair(options);
  plan.client_seats = plan.server_seats = {};
  return fmt::format("{} {} {}", static_cast<int>(options.pattern), options.receiver,
                     json::write(link::pack(plan)));
}

}  // namespace weir::fleet
