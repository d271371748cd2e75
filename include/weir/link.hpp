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

/// Forward is from the client to the server.
enum class Direction { forward, reverse, both };
enum class IpVersion { any, v4, v6 };

/// Threads take these cores in turn. An empty list means no pinning.
using CpuList = std::vector<int>;
/// "2", "0,2,4-7" or "none". Throws InputError.
CpuList parse_cpu_list(std::string_view text);

/// Where payload lies: ordinary pages, huge pages or a GPU.
enum class Memory { host, huge, cuda, last = cuda };
enum class Operation { write, send, read, last = read };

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
};

/// `direction`, `offload` and `discard` describe the load, and need one.
struct LatencyOptions : LinkOptions {
  /// A stream that fills the link meanwhile.
  std::optional<Rate> load;
  std::optional<std::uint64_t> load_size;
  std::optional<std::uint64_t> load_streams;
  /// Keep the samples of a timed run too, as a counted run does.
  bool keep_samples = false;
  /// Add every figure in clock ticks.
  bool report_ticks = false;
};

/// `rate` is the highest rate to try, and `seconds` the length of the trials that confirm a result.
struct CapacityOptions : LinkOptions {
  CapacityOptions() { transport = "udp"; }

  /// The share of packets that may be lost.
  double loss = 0;
  /// How narrow the interval must be, as a share of its upper bound.
  double width = 0.005;
};

/// The last second of one direction's traffic, or of the round trips.
struct Progress {
  Seconds elapsed{};
  bool warming_up = false;
  /// "forward", "reverse" or "round trips".
  std::string_view traffic;
  BitRate received_bits;
  MessageRate received_messages;
  std::optional<Seconds> mean_round_trip;
};

/// How a caller follows a measurement, and ends it early.
struct Watch {
  /// Called about once a second, on the caller's thread.
  std::function<void(const std::vector<Progress>&)> on_progress;
  /// Called with a line about each trial of a search.
  std::function<void(const std::string&)> on_step;
  /// Once true, the measurement ends and returns what it has, marked as cut short. A signal handler
  /// may set it.
  const std::atomic<bool>* interrupt = nullptr;
};

/// One run for each direction. These throw InputError and MeasureError.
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
