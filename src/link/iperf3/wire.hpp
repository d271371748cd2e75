/// What the ends of iperf3's protocol tell each other. docs/iperf3.md gives the order.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <weir/link.hpp>

#include "core/node.hpp"

namespace weir::link::iperf3 {

/// The release whose flags and output Weir follows.
inline constexpr std::string_view followed_release = "3.21";

/// iperf3's own limits.
inline constexpr std::uint64_t max_test_seconds = 86400;
inline constexpr std::uint64_t max_omit_seconds = 600;
inline constexpr std::uint64_t max_block = 1 << 20;
inline constexpr std::uint64_t max_window = 512 << 20;
inline constexpr std::uint64_t max_blocks_in_burst = 1000;
inline constexpr std::uint64_t max_cpu_number = 1024;
inline constexpr std::uint64_t usual_tcp_block = 128 << 10;

/// Each is one byte on the control connection.
enum class Cue : std::int8_t {
  start = 1,
  running = 2,
  end = 4,
  send_settings = 9,
  create_streams = 10,
  server_leaves = 11,
  client_leaves = 12,
  send_results = 13,
  show_results = 14,
  done = 16,
  busy = -1,
  /// A FaultCode and an errno value follow.
  fault = -2,
};

/// A server can send only these numbers. Each client has its own words for them.
enum class FaultCode : std::int32_t {
  streams = 6,
  block_size = 7,
  unsupported = 13,
  rate = 27,
  duration = 37,
  set_up = 101,
  settings = 114,
  congestion = 134,
  buffer = 141,
  log_in = 142,
  no_data = 144,
  overtime = 160,
  stream_listen = 202,
};

/// An error for which the protocol has a number.
class TestFault : public MeasureError {
 public:
  TestFault(FaultCode fault, const std::string& text, int error = 0)
      : MeasureError(text), code(fault), error_number(error) {}

  FaultCode code;
  int error_number;
};

std::string describe_fault(std::int32_t code, std::int32_t error_number);

/// What a client asks for. A number that is 0 is not asked for.
struct TestSettings {
  bool udp = false;
  bool reverse = false;
  bool bidirectional = false;
  std::uint64_t omit = 0;
  /// The client ends the test. The server uses this only for its limits.
  std::uint64_t seconds = 10;
  /// Totals over the streams of one direction.
  std::uint64_t bytes = 0;
  std::uint64_t blocks = 0;
  std::uint64_t streams = 1;
  std::uint64_t block_size = 0;
  /// Bits a second for each stream, by the sender and by its kernel.
  std::uint64_t rate = 0;
  std::uint64_t kernel_rate = 0;
  std::uint64_t burst = 0;
  std::uint64_t pacing_timer = 1000;
  std::uint64_t window = 0;
  std::uint64_t mss = 0;
  std::uint64_t tos = 0;
  std::optional<std::uint64_t> server_cpu;
  bool no_delay = false;
  bool mptcp = false;
  bool zero_copy = false;
  bool skip_copy = false;
  bool offload = false;
  bool dont_fragment = false;
  bool long_counters = false;
  bool wants_output = false;
  std::string congestion;
  std::string title;
  std::string extra_data;

  /// Streams are numbered like lanes: those to the server come first.
  [[nodiscard]] std::size_t lanes() const { return bidirectional ? 2 * streams : streams; }
  [[nodiscard]] bool server_sends(std::size_t lane) const { return reverse || lane >= streams; }
  [[nodiscard]] bool is_counted() const { return bytes > 0 || blocks > 0; }
};

Fields encode_settings(const TestSettings& settings);
/// Throws TestFault for what is malformed, or not supported.
TestSettings decode_settings(Node told);

/// One stream at one end, over the part of the test that is not omitted.
struct StreamResult {
  std::uint64_t bytes = 0;
  Seconds time{};
  std::optional<std::uint64_t> retransmits;
  /// For UDP. At a receiver `packets` is the highest number, so it includes what was `lost`. Both
  /// count from the very start, and releases before 3.15 do not tell what part was omitted.
  std::uint64_t packets = 0;
  std::uint64_t lost = 0;
  std::optional<std::uint64_t> omitted_packets;
  std::optional<std::uint64_t> omitted_lost;
  std::optional<Seconds> jitter;
};

/// Of a whole process, where 100 is one core.
struct CpuPercents {
  double total = 0;
  double user = 0;
  double system = 0;
};

struct TestResults {
  std::vector<StreamResult> streams;
  CpuPercents cpu;
  std::string congestion;
  /// The server's own output, as text or as an object, if the client wants it.
  Value output;
  /// Only Weir's server tells whether another client overlapped.
  std::optional<bool> shared;
};

/// Where a server's output stands, in its results and in the client's JSON.
inline std::string_view output_key(const Value& output) {
  return Node{output}.is_object() ? "server_output_json" : "server_output_text";
}

Fields encode_results(const TestResults& results);
/// Throws MeasureError unless they are of so many streams.
TestResults decode_results(Node told, std::size_t lanes);

/// Throws MeasureError.
Value parse_message(std::string_view text);

}  // namespace weir::link::iperf3
