#include "link/iperf3/wire.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "core/descriptor.hpp"
#include "core/printable.hpp"
#include "link/plan.hpp"
#include "link/transports/udp_channel.hpp"
#include "report/json.hpp"

namespace weir::link::iperf3 {
namespace {

struct NumberSetting {
  std::string_view key;
  std::uint64_t TestSettings::*member;
  std::uint64_t most;
  /// A server takes its own default for a key that is left out.
  bool is_sent_as_zero = false;
};

constexpr std::array<NumberSetting, 13> number_settings{{
    {"omit", &TestSettings::omit, max_omit_seconds, true},
    {"time", &TestSettings::seconds, max_test_seconds, true},
    {"num", &TestSettings::bytes, max_count, true},
    {"blockcount", &TestSettings::blocks, max_count, true},
    {"parallel", &TestSettings::streams, max_streams},
    {"len", &TestSettings::block_size, max_block},
    {"bandwidth", &TestSettings::rate, max_count},
    {"fqrate", &TestSettings::kernel_rate, max_count},
    {"burst", &TestSettings::burst, max_blocks_in_burst},
    {"pacing_timer", &TestSettings::pacing_timer, max_count},
    {"window", &TestSettings::window, max_window},
    {"MSS", &TestSettings::mss, max_mss},
    {"TOS", &TestSettings::tos, 255},
}};

/// Most count by their presence, so none is sent as false. A server looks for one type only.
struct FlagSetting {
  std::string_view key;
  bool TestSettings::*member;
  bool is_number = false;
};

constexpr std::array<FlagSetting, 11> flag_settings{{
    {"udp", &TestSettings::udp},
    {"reverse", &TestSettings::reverse},
    {"bidirectional", &TestSettings::bidirectional},
    {"nodelay", &TestSettings::no_delay},
    {"mptcp", &TestSettings::mptcp},
    {"zerocopy", &TestSettings::zero_copy, true},
    {"skip_rx_copy", &TestSettings::skip_copy, true},
    {"gso", &TestSettings::offload, true},
    {"dont_fragment", &TestSettings::dont_fragment, true},
    {"udp_counters_64bit", &TestSettings::long_counters, true},
    {"get_server_output", &TestSettings::wants_output, true},
}};

constexpr std::array<std::pair<std::string_view, std::string TestSettings::*>, 3> text_settings{{
    {"congestion", &TestSettings::congestion},
    {"title", &TestSettings::title},
    {"extra_data", &TestSettings::extra_data},
}};

constexpr std::array<std::pair<FaultCode, std::string_view>, 13> fault_texts{{
    {FaultCode::streams, "the server does not take so many streams"},
    {FaultCode::block_size, "the server does not take blocks of that size"},
    {FaultCode::unsupported, "the server does not support one of the options"},
    {FaultCode::rate, "total required bandwidth is larger than server limit"},
    {FaultCode::duration, "the test is longer than the server allows"},
    {FaultCode::set_up, "the server could not set up the test"},
    {FaultCode::settings, "the server could not read the settings"},
    {FaultCode::congestion, "the server cannot use that congestion control"},
    {FaultCode::buffer, "the server's kernel does not grant a socket buffer of that size"},
    {FaultCode::log_in, "the server wants an RSA log-in, which Weir does not support"},
    {FaultCode::no_data, "the server has had no data for too long"},
    {FaultCode::overtime, "the test ran over its time at the server"},
    {FaultCode::stream_listen, "the server cannot listen for the streams"},
}};

/// Nothing unless it is a number from 0 to `most`.
std::optional<std::uint64_t> count_in(Node node, std::uint64_t most = max_count) {
  const double number = node.number().value_or(-1);
  if (!(number >= 0 && number <= static_cast<double>(most))) return std::nullopt;
  return static_cast<std::uint64_t>(number);
}

/// The second stream is number 3.
std::uint64_t stream_id(std::size_t lane) { return lane == 0 ? 1 : lane + 2; }

void refuse_unsupported(Node told, const TestSettings& settings) {
  if (told["sctp"].exists()) throw TestFault(FaultCode::unsupported, "SCTP is not supported");
  if (told["repeating_payload"].exists() && settings.server_sends(settings.lanes() - 1)) {
    throw TestFault(FaultCode::unsupported, "--repeating-payload is not supported");
  }
}

StreamResult decode_stream(Node told) {
  const auto bytes = count_in(told["bytes"]);
  if (!bytes) throw MeasureError("the peer's results lack a stream's count of bytes");
  const auto time_in = [&](std::string_view key) {
    return Seconds{std::clamp(told[key].number().value_or(0), 0.0, max_seconds.count())};
  };
  // Releases before 3.15 count packets in 32 bits with a sign.
  const std::uint64_t packets = count_in(told["packets"]).value_or(0);
  const std::uint64_t lost = std::min(count_in(told["errors"]).value_or(0), packets);
  return {.bytes = *bytes,
          .time = std::max(time_in("end_time") - time_in("start_time"), Seconds{}),
          .retransmits = count_in(told["retransmits"]),
          .packets = packets,
          .lost = lost,
          .omitted_packets = count_in(told["omitted_packets"]),
          .omitted_lost = count_in(told["omitted_errors"]),
          .jitter = time_in("jitter")};
}

}  // namespace

std::string describe_fault(std::int32_t code, std::int32_t error_number) {
  const auto* const known =
      std::ranges::find(fault_texts, FaultCode{code}, &decltype(fault_texts)::value_type::first);
  if (known != fault_texts.end() && known->first != FaultCode::set_up) {
    return std::string{known->second};
  }
  const std::string text = known != fault_texts.end()
                               ? std::string{known->second}
                               : fmt::format("the server failed with iperf3's error {}", code);
  return error_number > 0 ? describe_errno(text, error_number) : text;
}

Fields encode_settings(const TestSettings& settings) {
  Fields told;
  if (!settings.udp) told["tcp"] = true;
  for (const auto& [key, member, is_number] : flag_settings) {
    if (settings.*member) told[key] = is_number ? Value{1} : Value{true};
  }
  for (const NumberSetting& one : number_settings) {
    if (settings.*one.member > 0 || one.is_sent_as_zero) told[one.key] = settings.*one.member;
  }
  for (const auto& [key, member] : text_settings) {
    if (!(settings.*member).empty()) told[key] = settings.*member;
  }
  if (settings.server_cpu) told["server_affinity"] = *settings.server_cpu;
  if (settings.offload) {
    constexpr std::uint64_t most_segments = 128;
    told["gso_dg_size"] = settings.block_size;
    told["gso_bf_size"] =
        std::min(most_segments, max_udp_payload / settings.block_size) * settings.block_size;
    told["gro"] = 1;
    told["gro_bf_size"] = max_udp_payload;
  }
  told["client_version"] = followed_release;
  return told;
}

TestSettings decode_settings(Node told) {
  const auto number = [&](std::string_view key, std::uint64_t most) {
    if (const auto value = count_in(told[key], most)) return *value;
    throw TestFault(FaultCode::settings,
                    fmt::format("the setting \"{}\" is not a number from 0 to {}", key, most));
  };
  TestSettings settings{.block_size = usual_tcp_block};
  settings.pacing_timer = 0;  // A client leaves that out.
  for (const NumberSetting& one : number_settings) {
    if (told[one.key].exists()) settings.*one.member = number(one.key, one.most);
  }
  for (const FlagSetting& one : flag_settings) {
    settings.*one.member = told[one.key].is_true() || told[one.key].number() > 0;
  }
  for (const auto& [key, member] : text_settings) settings.*member = told[key].string();
  if (told["server_affinity"].exists()) {
    settings.server_cpu = number("server_affinity", max_cpu_number);
  }
  if (!told.is_object() || settings.streams == 0 || settings.block_size == 0 ||
      (settings.reverse && settings.bidirectional)) {
    throw TestFault(FaultCode::settings, "the settings describe no test");
  }
  refuse_unsupported(told, settings);
  settings.offload = settings.offload && settings.udp;
  // Releases before 3.2 send no time with a count.
  if (settings.is_counted()) settings.seconds = 0;
  return settings;
}

Fields encode_results(const TestResults& results) {
  List streams;
  bool has_retransmits = false;
  for (const StreamResult& one : results.streams) {
    has_retransmits = has_retransmits || one.retransmits;
    streams.emplace_back(Fields{{"id", stream_id(streams.size())},
                                {"bytes", one.bytes},
                                {"retransmits", one.retransmits ? Value{*one.retransmits} : -1},
                                {"jitter", one.jitter.value_or(Seconds{}).count()},
                                {"errors", one.lost},
                                {"omitted_errors", one.omitted_lost.value_or(0)},
                                {"packets", one.packets},
                                {"omitted_packets", one.omitted_packets.value_or(0)},
                                {"start_time", 0},
                                {"end_time", one.time.count()}});
  }
  Fields told{{"cpu_util_total", results.cpu.total},
              {"cpu_util_user", results.cpu.user},
              {"cpu_util_system", results.cpu.system},
              {"sender_has_retransmits", has_retransmits ? 1 : 0},
              {"streams", std::move(streams)}};
  if (!results.congestion.empty()) told["congestion_used"] = results.congestion;
  if (!results.output.is_null()) told[output_key(results.output)] = results.output;
  if (results.shared) told["weir_shared_server"] = *results.shared;
  return told;
}

TestResults decode_results(Node told, std::size_t lanes) {
  const auto percent = [&](std::string_view key) {
    return std::clamp(told[key].number().value_or(0), 0.0, 100.0 * max_cpu_number);
  };
  TestResults results{
      .cpu = {percent("cpu_util_total"), percent("cpu_util_user"), percent("cpu_util_system")},
      .congestion = printable(told["congestion_used"].string().substr(0, 20)),
      .shared = told["weir_shared_server"].boolean()};
  const std::vector<Node> streams = told["streams"].items();
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const auto found = std::ranges::find_if(
        streams, [&](Node one) { return count_in(one["id"]) == stream_id(lane); });
    if (found == streams.end()) throw MeasureError("the peer reported on the wrong streams");
    results.streams.push_back(decode_stream(*found));
    if (told["sender_has_retransmits"].number() != 1) results.streams.back().retransmits.reset();
  }
  if (const Node document = told["server_output_json"]; document.is_object()) {
    results.output = document.fields();
  } else if (const Node text = told["server_output_text"]; text.exists()) {
    results.output = text.string();
  }
  return results;
}

Value parse_message(std::string_view text) try {
  // A server's own output, which may be part of its results, repeats some keys.
  return json::read(text, {.allow_repeated_keys = true});
} catch (const InputError& error) {
  throw MeasureError(fmt::format("the peer sent a malformed message: {}", error.what()));
}

}  // namespace weir::link::iperf3
