#include "link/arguments.hpp"

#include <cstdlib>

#include <fmt/format.h>

#include "core/lower_case.hpp"
#include "core/text.hpp"
#include "link/memory/memory.hpp"
#include "link/plan.hpp"

namespace weir::link {
namespace {

Rate parse_gbps(const std::string& text) {
  try {
    if (text.find_first_not_of("0123456789.e+-") == std::string::npos)
      return parse_rate(text + "G");
  } catch (const InputError&) {
    // Its message would quote a "G" that was not typed.
  }
  throw InputError(fmt::format("\"{}\" is not a number of Gbit/s above zero", text));
}

Operation parse_atomic_type(const std::string& text) {
  constexpr std::array<std::string_view, 2> words{"fetch_and_add", "cmp_and_swap"};
  return place_among(words, text) == 0 ? Operation::fetch_add : Operation::compare_swap;
}

/// A search sets the length of each trial itself, and has one size.
enum class Extent { one_run, search };

void declare_traffic(Arguments& arguments, LinkOptions& options, Seconds usual_time,
                     Extent extent) {
  arguments.group("Traffic");
  arguments.text("--transport", "tcp|udp|unix|rdma|dpdk|xdp",
                 fmt::format("What carries the messages ({})", options.transport),
                 options.transport);
  arguments.parsed("-s,--size", "BYTES", "Payload in a message", options.size, parse_size);
  arguments.parsed("--frame-size", "BYTES", "Or bytes in a frame, with headers and checksum",
                   options.frame_size, parse_size);
  arguments.exclusive("--size", "--frame-size");
  arguments.parsed("--seconds", "TIME",
                   fmt::format("How long to measure ({:g})", usual_time.count()), options.seconds,
                   parse_seconds);
  if (extent == Extent::one_run) {
    arguments.parsed("-n,--count", "N", "Messages to measure, over all streams", options.count,
                     parse_count);
  }
  arguments.parsed("--warmup", "TIME", "Traffic first, left out of every figure (up to 0.5)",
                   options.warmup, parse_seconds);
  arguments.parsed("--rate", "RATE", "Over all streams: 10G (bit/s), 50kpps or max", options.rate,
                   parse_rate);
  arguments.parsed("--target-gbps", "G", "The same, in Gbit/s", options.rate, parse_gbps);
  arguments.exclusive("--rate", "--target-gbps");
  arguments.parsed("--burst", "N", "Send paced messages in groups of N (1)", options.burst,
                   parse_count);
  arguments.parsed("--streams", "N", "Connections, each with a thread at both ends (1)",
                   options.streams, parse_count);
  arguments.flag("--reverse", "The server sends", [&] { options.direction = Direction::reverse; });
  arguments.flag("--bidirectional", "Both ends send, each at the rate",
                 [&] { options.direction = Direction::both; });
  arguments.exclusive("--reverse", "--bidirectional");
  arguments.flag("--verify", "Check every payload byte", options.verify);
}

void declare_tuning(Arguments& arguments, LinkOptions& options) {
  arguments.group("Tuning");
  arguments.flag("--offload", "UDP segmentation offload, even where no packets result",
                 [&] { options.offload = true; });
  arguments.flag("--no-offload", "No UDP segmentation offload", [&] { options.offload = false; });
  arguments.exclusive("--offload", "--no-offload");
  arguments.flag("--discard", "The TCP receiver does not copy the payload", options.discard);
  arguments.flag("--zero-copy", "The TCP sender does not copy the payload", options.zero_copy);
  arguments.text("--congestion", "NAME", "TCP's congestion control, such as cubic or bbr",
                 options.congestion);
  arguments.parsed("--mss", "BYTES", "The largest TCP segment; UDP's default size follows it",
                   options.mss, parse_size);
  arguments.parsed("--dscp", "CLASS", "Mark the data: 0 to 63, ef, af11 to af43, or cs0 to cs7",
                   options.dscp, parse_dscp);
  arguments.flag("--mptcp", "Use Multipath TCP", options.mptcp);
  arguments.parsed("--batch", "N", "The most messages in a call to the kernel or the device",
                   options.batch, parse_count);
  arguments.parsed("--socket-buffer", "BYTES", "Send and receive buffers, at both ends",
                   options.socket_buffer, parse_size);
  arguments.parsed("--cpus", "LIST", "Cores for this end: 2, 0,2,4-7 or none", options.cpus,
                   parse_cpu_list);
  arguments.parsed("--server-cpus", "LIST", "Cores for the server", options.server_cpus,
                   parse_cpu_list);
}

void declare_devices(Arguments& arguments, LinkOptions& options) {
  declare_device(arguments, options.device);
  arguments.text("--gateway", "IP", "The router between a DPDK port and the server",
                 options.device.gateway);
  arguments.choice<Memory>("--memory", memory_names, "Where payload lies (host)", options.memory);
  arguments.choice<Memory>("--server-memory", memory_names, "The same at the server, if it differs",
                           options.server_memory);
  arguments.group("RDMA");
  arguments.choice<Operation>("--operation", operation_names, "How a message travels (write)",
                              options.operation);
  arguments.parsed("-A,--atomic_type", "FETCH_AND_ADD|CMP_AND_SWAP", "The same, as perftest has it",
                   options.operation, parse_atomic_type);
  arguments.exclusive("--operation", "--atomic_type");
  arguments.parsed("--sl", "N", "The service level, from 0 to 15 (0)", options.service_level,
                   parse_count);
  arguments.parsed("--tclass", "N", "The traffic class: in RoCE v2, four times the DSCP, plus ECN",
                   options.traffic_class, parse_count);
  arguments.flag("--rdma_cm,--rdma-cm", "Connect through rdma_cm, as iWARP needs", options.rdma_cm);
  arguments.parsed("-t,--tx-depth", "N", "Messages in flight on a queue pair (up to 128)",
                   options.queue_depth, parse_count);
  arguments.parsed("-q,--qp", "N", "Queue pairs for each stream (1)", options.queue_pairs,
                   parse_count);
  arguments.parsed("-I,--inline-size", "BYTES", "Send messages up to this size inline (220)",
                   options.inline_size, parse_size);
}

void declare_load(Arguments& arguments, LatencyOptions& options) {
  arguments.group("Traffic");
  arguments.parsed("--load", "RATE", "Fill the link meanwhile with a stream of this rate",
                   options.load, parse_rate);
  arguments.parsed("--load-size", "BYTES", "Payload in a message of the load", options.load_size,
                   parse_size);
  arguments.parsed("--load-streams", "N", "Streams of the load (1)", options.load_streams,
                   parse_count);
}

void declare_with_host(Arguments& arguments, LinkOptions& options, Extent extent) {
  arguments.text("HOST", "", "Where weir serve runs; without it, a peer is started on loopback",
                 options.host);
  declare_traffic(arguments, options, Seconds{5}, extent);
  if (extent == Extent::one_run) {
    arguments.flag("-a,--all", "A run at each power of two from 2 B to 8 MiB", options.all_sizes);
    arguments.exclusive("--all", "--size");
    arguments.exclusive("--all", "--frame-size");
  }
  arguments.text("--multicast", "GROUP", "Send UDP to this group, which the receiver joins",
                 options.multicast);
  arguments.parsed("--ttl", "N", "Hops that multicast may travel (1)", options.ttl, parse_count);
  declare_tuning(arguments, options);
  declare_devices(arguments, options);
  arguments.group("Device");
  arguments.text("--server-device", "NAME", "The device of the peer that is started without a HOST",
                 options.server_device);
  declare_connection(arguments, options.port, options.token, options.bind, options.ip_version);
}

void declare_iperf3(Arguments& arguments, LinkOptions& options) {
  arguments.flag("--iperf3",
                 fmt::format("The server is iperf3, by default on port {}", iperf3_port),
                 options.iperf3);
}

}  // namespace

void declare_connection(Arguments& arguments, std::optional<std::uint16_t>& port,
                        std::string& token, std::string& bind, IpVersion& version) {
  arguments.group("Connection");
  arguments.parsed("-p,--port", "PORT", fmt::format("The server's port ({})", default_port), port,
                   parse_port);
  declare_token(arguments, token);
  arguments.text("--bind", "ADDRESS", "The local address to send from", bind);
  declare_ip_version(arguments, version);
}

void declare_ip_version(Arguments& arguments, IpVersion& version) {
  arguments.flag("-4,--ipv4", "Use IPv4 only", [&] { version = IpVersion::v4; });
  arguments.flag("-6,--ipv6", "Use IPv6 only", [&] { version = IpVersion::v6; });
  arguments.exclusive("--ipv4", "--ipv6");
}

void declare_device(Arguments& arguments, DeviceOptions& device) {
  arguments.group("Device");
  arguments.text("-d,--device", "NAME", "This end's RDMA device, DPDK port or AF_XDP interface",
                 device.name);
  arguments.parsed("-i,--ib-port", "N", "The RDMA device's port (the first active one)",
                   device.ib_port, parse_count);
  arguments.parsed("-x,--gid-index", "N", "The RDMA port's GID (RoCE v2, of this end's address)",
                   device.gid_index, parse_count);
  arguments.parsed("--pkey_index,--pkey-index", "N", "The partition, in the RDMA port's table (0)",
                   device.pkey_index, parse_count);
  arguments.text("--eal", "ARGS", "Arguments for DPDK's environment layer", device.eal);
  arguments.text("--data-address", "IP", "This end's address in DPDK or AF_XDP frames",
                 device.data_address);
  arguments.parsed("--gpu", "N", "This end's GPU, for cuda memory (0)", device.gpu, parse_count);
}

void declare_link(Arguments& arguments, LinkOptions& options) {
  declare_with_host(arguments, options, Extent::one_run);
  declare_iperf3(arguments, options);
}

void declare_latency(Arguments& arguments, LatencyArguments& options) {
  declare_with_host(arguments, options, Extent::one_run);
  declare_load(arguments, options);
  arguments.group("Many connections");
  arguments.parsed("--connections", "N", "TCP connections, shared among the threads of --streams",
                   options.connections, parse_count);
  arguments.parsed("--reply-size", "BYTES", "Payload in a reply (--size)", options.reply_size,
                   parse_size);
  arguments.flag("--reconnect", "Open a connection for each request", options.reconnect);
  arguments.group("Output");
  arguments.flag("-H,--report-histogram", "List the samples, sorted",
                 [&] { options.keep_samples = options.console.list_sorted = true; });
  arguments.flag("-U,--report-unsorted", "List the samples in the order taken",
                 [&] { options.keep_samples = options.console.list_unsorted = true; });
  arguments.flag("-C,--report-cycles", "Give times in clock ticks",
                 [&] { options.report_ticks = options.console.in_ticks = true; });
}

void declare_capacity(Arguments& arguments, CapacityOptions& options) {
  declare_with_host(arguments, options, Extent::search);
  declare_iperf3(arguments, options);
  arguments.group("Search");
  arguments.parsed("--loss", "RATIO", "The loss allowed: 0.001 or 0.1% (0)", options.loss,
                   parse_ratio);
  arguments.parsed("--width", "RATIO", "How narrow the interval must be (0.5%)", options.width,
                   parse_ratio);
}

void declare_pair(Arguments& arguments, LatencyOptions& options, Seconds usual_time) {
  declare_traffic(arguments, options, usual_time, Extent::one_run);
  declare_load(arguments, options);
  declare_tuning(arguments, options);
  declare_devices(arguments, options);
}

void declare_token(Arguments& arguments, std::string& token) {
  if (const char* inherited = std::getenv("WEIR_TOKEN")) token = inherited;
  arguments.parsed("--token-file", "FILE", "Holds the server's token (or set WEIR_TOKEN)", token,
                   read_token_file);
}

BitRate parse_bit_rate(const std::string& text) {
  const Rate rate = parse_rate(text);
  if (const auto* bits = std::get_if<BitRate>(&rate)) return *bits;
  throw InputError("it must be in bits a second, such as 100M");
}

std::uint16_t parse_port(const std::string& text) {
  const std::uint64_t port = parse_count(text);
  if (port > 65535) throw InputError(fmt::format("{} is over 65535", text));
  return static_cast<std::uint16_t>(port);
}

}  // namespace weir::link

// RFC 2474 has the class selectors, 2597 assured forwarding, 3246 EF and 8622 LE.
std::uint64_t weir::parse_dscp(std::string_view text) {
  const std::string name = lower_case(text);
  if (name == "ef") return 46;
  if (name == "le") return 1;
  for (std::uint64_t group = 0; group < 8; ++group) {
    if (name == fmt::format("cs{}", group)) return 8 * group;
    for (std::uint64_t drop = 1; drop <= 3 && group >= 1 && group <= 4; ++drop) {
      if (name == fmt::format("af{}{}", group, drop)) return 8 * group + 2 * drop;
    }
  }
  const auto number = name.starts_with("0x") ? parse_number<std::uint64_t>(name.substr(2), 16)
                                             : parse_number<std::uint64_t>(name);
  if (number && *number <= link::max_dscp) return *number;
  throw InputError(fmt::format(
      "\"{}\" is not from 0 to 63, ef, le, af11 to af43, or cs0 to cs7; a TOS byte is four times "
      "its DSCP",
      text));
}
