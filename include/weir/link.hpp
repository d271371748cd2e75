/// Measures a link: what it carries, how long a message takes, and where packets die.
///
///     weir::LinkOptions options;
///     options.transport = "udp";
///     options.rate = weir::BitRate{1e9};
///     const weir::Result result = weir::measure_throughput(options);
///
/// Each field is an option of the command; docs/links.md gives the defaults and the limits.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/run.hpp>
#include <weir/units.hpp>

namespace weir {

inline constexpr std::uint16_t default_port = 9347;
inline constexpr std::uint16_t iperf3_port = 5201;

/// Forward is from the client to the server.
enum class Direction { forward, reverse, both };
enum class IpVersion { any, v4, v6 };

/// Threads take these cores in turn. An empty list means no pinning.
using CpuList = std::vector<int>;
/// "2", "0,2,4-7" or "none". Throws InputError.
CpuList parse_cpu_list(std::string_view text);

/// Where payload lies: ordinary pages, huge pages or a GPU.
enum class Memory { host, huge, cuda, last = cuda };
enum class Operation { write, send, read, fetch_add, compare_swap, last = compare_swap };

/// The hardware that one end uses. It is that end's own choice, and is never sent to the other.
struct DeviceOptions {
  /// An RDMA device, a DPDK port or an interface. By default the transport finds one.
  std::string name;
  std::optional<std::uint64_t> ib_port;
  std::optional<std::uint64_t> gid_index;
  /// Arguments for DPDK's environment layer.
  std::string eal;
  /// For DPDK and AF_XDP: the IP address in this end's frames, and for a DPDK port that the kernel
  /// does not share, the client's router.
  std::string data_address;
  std::string gateway;
  /// The GPU of Memory::cuda, as CUDA numbers them.
  std::uint64_t gpu = 0;
  /// The place of an RDMA partition in the port's table. By default the first.
  std::optional<std::uint64_t> pkey_index;
};

struct LinkOptions {
  /// Where `weir serve` runs. If empty, a peer is started on loopback, inside this process.
  std::string host;
  std::optional<std::uint16_t> port;
  std::string token;
  /// The local address to send from.
  std::string bind;
  IpVersion ip_version = IpVersion::any;

  std::string transport = "tcp";
  /// Payload bytes in a message.
  std::optional<std::uint64_t> size;
  /// In place of `size`: bytes in an Ethernet frame, with all headers and the check sequence.
  std::optional<std::uint64_t> frame_size;
  /// In place of `size`, a run at each power of two from 2 B to 8 MiB that the transport carries.
  bool all_sizes = false;
  std::optional<Seconds> seconds;
  std::optional<Seconds> warmup;
  /// The count and the rate are totals over the streams of one direction.
  std::optional<std::uint64_t> count;
  std::optional<Rate> rate;
  std::uint64_t burst = 1;
  std::uint64_t streams = 1;
  /// The most datagrams that go into one system call.
  std::optional<std::uint64_t> batch;
  Direction direction = Direction::forward;

  std::optional<bool> offload;
  bool discard = false;
  bool verify = false;
  std::optional<std::uint64_t> socket_buffer;
  std::optional<CpuList> cpus;
  std::optional<CpuList> server_cpus;

  DeviceOptions device;
  /// For the peer inside this process, where it is not `device.name`.
  std::string server_device;
  Memory memory = Memory::host;
  /// By default the same as `memory`.
  std::optional<Memory> server_memory;

  /// These four are RDMA's. The depth is that of each queue pair, and each stream has its own.
  std::optional<Operation> operation;
  std::optional<std::uint64_t> queue_depth;
  std::optional<std::uint64_t> queue_pairs;
  std::optional<std::uint64_t> inline_size;

  /// TCP's congestion control, such as "bbr". By default each sender's own.
  std::string congestion;
  /// From 0 to 63.
  std::optional<std::uint64_t> dscp;
  /// The largest TCP segment, on the control connection too. UDP's default size follows it.
  std::optional<std::uint64_t> mss;
  bool mptcp = false;
  /// The TCP sender does not copy the payload.
  bool zero_copy = false;
  /// The group that UDP is sent to, and how many hops it may travel.
  std::string multicast;
  std::optional<std::uint64_t> ttl;
  /// If false, no thread spins, even with a core to itself.
  bool spin = true;
  /// The server is iperf3, by default on its port. What that cannot tell is absent from the result.
  bool iperf3 = false;
  /// RDMA's, at both ends: from 0 to 15, and from 0 to 255.
  std::optional<std::uint64_t> service_level;
  std::optional<std::uint64_t> traffic_class;
  /// RDMA's queue pairs are joined by the kernel's connection manager.
  bool rdma_cm = false;
  /// The kernel spreads TCP's segments over the round trip, as it does anyway with BBR or `fq`.
  bool spread_segments = false;
};

/// "46", or a class such as "ef", "af41" or "cs1". Throws InputError.
std::uint64_t parse_dscp(std::string_view text);

/// `direction`, `offload` and `discard` describe the load, and need one.
struct LatencyOptions : LinkOptions {
  /// A stream that fills the link meanwhile. Without a `rate`, requests then follow a schedule.
  std::optional<Rate> load;
  std::optional<std::uint64_t> load_size;
  std::optional<std::uint64_t> load_streams;
  /// Keep the samples of a timed run too, as a counted run does.
  bool keep_samples = false;
  /// Add every figure in clock ticks.
  bool report_ticks = false;
  /// The run of the round trips is followed by a throughput run for each direction of the load.
  bool load_runs = false;

  /// With any of these three, each of the `streams` is a thread with its share of many TCP
  /// connections, and a connection has one request under way at a time. By default there is one for
  /// each stream, and a reply is as long as its request.
  std::optional<std::uint64_t> connections;
  std::optional<std::uint64_t> reply_size;
  /// Each request opens a connection, and `connections` is how many may be open at once.
  bool reconnect = false;
};

/// `rate` is the highest rate to try, and `seconds` the length of the trials that confirm a result.
struct CapacityOptions : LinkOptions {
  CapacityOptions() { transport = "udp"; }

  /// The share of packets that may be lost.
  double loss = 0;
  /// How narrow the interval must be, as a share of its upper bound.
  double width = 0.005;
};

/// A stretch of one direction's traffic, or of the round trips. What does not apply is absent.
struct Progress {
  Seconds elapsed{};
  bool warming_up = false;
  /// "forward", "reverse" or "round trips".
  std::string_view traffic;
  BitRate received_bits;
  MessageRate received_messages;
  std::optional<Seconds> mean_round_trip;

  /// `start` counts from the end of the warm-up, and `elapsed` from its beginning.
  Seconds start{};
  Seconds length{};
  std::optional<double> lost_percent;
  std::optional<Seconds> longest_round_trip;
  /// Means, over the least that each has been. The return is that of a round trip.
  std::optional<Seconds> one_way_delay;
  std::optional<Seconds> return_delay;

  /// At the sender: means or sums over the streams.
  struct Tcp {
    Seconds round_trip{};
    std::uint64_t window_bytes = 0;
    std::uint64_t sent_segments = 0;
    std::uint64_t retransmits = 0;
    /// The time for which the receiver's window, or the send buffer, held it back.
    double window_limited_percent = 0;
    double buffer_limited_percent = 0;
  };
  std::optional<Tcp> tcp;
};

/// How a caller follows a measurement, and ends it early.
struct Watch {
  /// Called for each `interval`, once both ends have told of it, on the caller's thread.
  std::function<void(const std::vector<Progress>&)> on_progress;
  /// Called with a line about each trial of a search, and when the server falls silent.
  std::function<void(const std::string&)> on_step;
  /// Once true, the measurement ends and returns what it has, marked as cut short. A signal handler
  /// may set it.
  const std::atomic<bool>* interrupt = nullptr;
  /// It is rounded to tenths of a second.
  Seconds interval{1};
};

/// One run for each direction. These throw InputError and MeasureError. A run that breaks off
/// returns what it has measured, marked as cut short.
Result measure_throughput(const LinkOptions& options, const Watch& watch = {});
Result measure_latency(const LatencyOptions& options, const Watch& watch = {});

/// The highest rate whose loss stays within `options.loss`, as RFC 2544 defines throughput.
Result measure_capacity(const CapacityOptions& options, const Watch& watch = {});

/// These refuse bad options as the functions above do, but send nothing. They return about how long
/// the measurement would take; a search on a noisy link can take six times that.
Seconds check_throughput(const LinkOptions& options);
Seconds check_latency(const LatencyOptions& options);
Seconds check_capacity(const CapacityOptions& options);

/// The token in a file, without a byte-order mark and the white space around it.
std::string read_token_file(const std::string& path);

}  // namespace weir
