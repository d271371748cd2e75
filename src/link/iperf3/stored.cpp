#include "link/iperf3/stored.hpp"

#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include <weir/statistics.hpp>

#include "core/lower_case.hpp"
#include "core/printable.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "core/time_text.hpp"
#include "link/analysis/conditions.hpp"
#include "link/kind/slice.hpp"
#include "report/json.hpp"

namespace weir::link::iperf3 {
namespace {

constexpr std::string_view tests_key = "iperf3_tests";
constexpr std::string_view not_stored = "iperf3's output does not have it";

/// Puts the lines of --json-stream together. Weir's server names the test of each.
class EventSorter {
 public:
  explicit EventSorter(List& tests) : tests_(tests) {}

  void take(Node line) {
    const std::string_view event = line["event"].string();
    Fields& test = open_[std::string{line["cookie"].string()}];
    if (event == "interval") {
      intervals_[std::string{line["cookie"].string()}].emplace_back(line["data"].fields());
    } else if (event == "error") {
      test[event] = line["data"].string();
    } else if (line["data"].is_object()) {
      test[event] = line["data"].fields();
    }
    if (event != "end") return;
    test["intervals"] = std::exchange(intervals_[std::string{line["cookie"].string()}], {});
    if (line["data"]["weir"].is_object()) test["weir"] = line["data"]["weir"].fields();
    tests_.emplace_back(std::exchange(test, {}));
  }

 private:
  List& tests_;
  std::map<std::string, Fields> open_;
  std::map<std::string, List> intervals_;
};

/// The text of the object that `text` begins with, or all of it if that does not end.
std::string_view take_object(std::string_view& text) {
  std::size_t at = 0;
  bool in_string = false;
  for (int depth = 0; at < text.size() && (at == 0 || depth > 0); ++at) {
    if (in_string && text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      in_string = !in_string;
    } else if (!in_string) {
      depth += text[at] == '{' ? 1 : text[at] == '}' ? -1 : 0;
    }
  }
  const std::string_view object = text.substr(0, at);
  text.remove_prefix(object.size());
  return object;
}

/// One direction of one test.
struct StoredFlow {
  Node test;
  /// What the keys of its sums end in.
  std::string suffix;

  [[nodiscard]] Node setting(std::string_view key) const {
    return test["start"]["test_start"][key];
  }
  [[nodiscard]] std::uint64_t count(std::string_view key) const {
    return static_cast<std::uint64_t>(
        std::max<std::int64_t>(setting(key).integer().value_or(0), 0));
  }
  [[nodiscard]] Node sum(const std::string& key) const { return test["end"][key + suffix]; }
  [[nodiscard]] bool is_udp() const { return setting("protocol").string() == "UDP"; }
  [[nodiscard]] bool is_bidirectional() const {
    return test["end"]["sum_received_bidir_reverse"].exists();
  }
  [[nodiscard]] bool is_reverse() const { return !suffix.empty() || count("reverse") > 0; }
  [[nodiscard]] bool is_servers() const { return test["start"]["accepted_connection"].exists(); }
  /// The end whose output this is.
  [[nodiscard]] bool receives() const { return is_reverse() != is_servers(); }
};

void set_settings(Run& run, const StoredFlow& flow) {
  const ThroughputKind& keys = throughput_kind();
  const std::string transport = printable(lower_case(flow.setting("protocol").string()));
  const std::uint64_t size = flow.count("blksize");
  const std::uint64_t streams = flow.count("num_streams");
  const Node start = flow.test["start"];
  const double rate = start["target_bitrate"].number().value_or(0) * static_cast<double>(streams);
  run.name = fmt::format("{}/size:{}", transport, size);
  keys.transport.set(run, transport);
  keys.size.set(run, size);
  // A server's tests are told apart by their clients.
  keys.host.set(
      run,
      std::string{
          start[flow.is_servers() ? "accepted_connection" : "connecting_to"]["host"].string()});
  keys.streams.set(run, streams);
  if (streams > 1) run.name += fmt::format("/streams:{}", streams);
  if (flow.count("duration") > 0)
    keys.asked_seconds.set(run, flow.setting("duration").number().value_or(0));
  if (const std::uint64_t count = flow.count("blocks") + (flow.count("bytes") + size - 1) / size) {
    keys.count.set(run, count);
  }
  keys.warmup.set(run, static_cast<double>(flow.count("omit")));
  if (rate > 0) {
    keys.bit_rate.set(run, rate);
    keys.packet_rate.set(run, rate / 8 / static_cast<double>(size));
    run.name += fmt::format("/rate:{:.9g}M", rate / 1e6);
  }
  keys.direction.set(run, flow.is_reverse() ? Direction::reverse : Direction::forward);
  keys.bidirectional.set(run, flow.is_bidirectional());
  if (flow.is_bidirectional()) {
    run.name += flow.is_reverse() ? "/bidirectional:reverse" : "/bidirectional:forward";
  } else if (flow.is_reverse()) {
    run.name += "/reverse";
  }
  if (flow.count("tos") > 0) keys.dscp.set(run, (flow.count("tos") >> 2) % (max_dscp + 1));
  if (start["tcp_mss"].integer() > 0)
    keys.mss.set(run, static_cast<std::uint64_t>(*start["tcp_mss"].integer()));
  if (start["sock_bufsize"].integer() > 0)
    keys.socket_buffer.set(run, static_cast<std::uint64_t>(*start["sock_bufsize"].integer()));
  if (flow.count("gso") > 0) keys.offload.set(run, true);
  keys.iperf3.set(run, true);
}

/// False if that end told nothing. A server writes 0 for its client's figures.
bool set_payload(Run& run, const PayloadMetrics& keys, Node sum, double size, bool is_own) {
  const double bytes = sum["bytes"].number().value_or(-1);
  const double rate = sum["bits_per_second"].number().value_or(-1);
  if (!(bytes >= 0 && bytes <= double{max_count} && rate >= 0) || (bytes == 0 && !is_own)) {
    keys.bit_rate.set_absent(run, not_stored);
    return false;
  }
  keys.packets.set(run, static_cast<std::uint64_t>(bytes / size));
  keys.bytes.set(run, static_cast<std::uint64_t>(bytes));
  keys.bit_rate.set(run, {rate});
  keys.packet_rate.set(run, {rate / 8 / size});
  return true;
}

template <class T>
void copy_count(Run& run, const Metric<T>& key, Node from) {
  if (from.integer() >= 0) key.set(run, static_cast<T>(from.integer().value_or(0)));
}

/// Before 3.11 a UDP test has only `sum`: the bytes that were sent, with the receiver's loss.
Fields received_of_old(Node sum) {
  const double kept = 1 - sum["lost_percent"].number().value_or(0) / 100;
  Fields received = sum.fields();
  received["bytes"] = std::round(sum["bytes"].number().value_or(-1) * kept);
  received["bits_per_second"] = sum["bits_per_second"].number().value_or(-1) * kept;
  return received;
}

/// False if the rate that arrived is not known.
bool set_totals(Run& run, const StoredFlow& flow) {
  const ThroughputKind& keys = throughput_kind();
  const auto size = static_cast<double>(flow.count("blksize"));
  const bool is_old = !flow.sum("sum_received").exists();
  const Fields received =
      is_old ? received_of_old(flow.sum("sum")) : flow.sum("sum_received").fields();
  const Node sent = flow.sum(is_old ? "sum" : "sum_sent");
  const bool has_sent = set_payload(run, keys.sent, sent, size, !flow.receives());
  const bool has_received =
      set_payload(run, keys.received, received, size, flow.receives() && !is_old);
  if (const auto seconds = Node{received}["seconds"].number())
    keys.seconds.set(run, Seconds{*seconds});
  if (has_sent) keys.sender_seconds.set(run, Seconds{sent["seconds"].number().value_or(0)});
  if (!flow.is_udp()) {
    keys.lost_packets.set(run, 0);
    if (has_sent) copy_count(run, keys.retransmits, sent["retransmits"]);
  } else if (has_received) {
    copy_count(run, keys.lost_packets, Node{received}["lost_packets"]);
    if (const auto lost = Node{received}["lost_percent"].number())
      keys.lost_percent.set(run, *lost);
    if (const auto jitter = Node{received}["jitter_ms"].number()) {
      keys.last_jitter.set(run, Nanoseconds{*jitter * 1e6});
    }
  }
  return has_received;
}

void set_ends(Run& run, const StoredFlow& flow) {
  const ThroughputKind& keys = throughput_kind();
  const Node end = flow.test["end"];
  const Node cpu = end["cpu_utilization_percent"];
  const auto own = cpu["host_total"].number();
  const auto remote = cpu["remote_total"].number();
  if (own) (flow.receives() ? keys.receiver : keys.sender).cpu_percent.set(run, *own);
  if (remote > 0) (flow.receives() ? keys.sender : keys.receiver).cpu_percent.set(run, *remote);
  // iperf3 names the ends of a bidirectional test by its reverse direction.
  const bool is_swapped = flow.is_bidirectional() && !flow.is_reverse();
  const std::string_view congestion =
      end[is_swapped ? "receiver_tcp_congestion" : "sender_tcp_congestion"].string();
  if (!congestion.empty()) keys.congestion.set(run, printable(congestion));
}

/// A sender's intervals tell what it wrote. Over TCP that varies at least as much as what arrived.
void set_course(Run& run, const StoredFlow& flow) {
  const ThroughputKind& keys = throughput_kind();
  std::vector<double> rates;
  List timeline;
  double usual_length = 0;
  for (const Node& interval : flow.test["intervals"].items()) {
    const Node sum = interval["sum" + flow.suffix];
    const double length = sum["seconds"].number().value_or(0);
    const std::optional<double> rate = sum["bits_per_second"].number();
    if (sum["omitted"].is_true() || !(length > 0) || !(rate >= 0)) continue;
    if (usual_length == 0) usual_length = length;
    if (length >= usual_length / 2) rates.push_back(rate.value_or(0));
    if (!flow.receives()) continue;
    const double messages = rate.value_or(0) / 8 / static_cast<double>(flow.count("blksize"));
    timeline.emplace_back(stored_slice({.received_bits = {rate.value_or(0)},
                                        .received_messages = {messages},
                                        .start = Seconds{sum["start"].number().value_or(0)},
                                        .length = Seconds{length},
                                        .lost_percent = sum["lost_percent"].number()}));
  }
  if (!timeline.empty()) keys.timeline.set(run, std::move(timeline));
  if (flow.is_udp() && !flow.receives()) rates.clear();
  add_rate_interval(run, rates);
  if (!flow.receives()) run.samples.erase(keys.received.bit_rate.name);
  if (keys.received_low.of(run)) return;
  for (const MetricKey* end : {&keys.received_low, &keys.received_high}) {
    end->set_absent(run, "iperf3's output has too few intervals that tell of what arrived");
  }
}

/// What `weir iperf3` adds.
void set_own(Run& run, Node own, const std::string& suffix) {
  const ThroughputKind& keys = throughput_kind();
  const Node verdict = own["verdict" + suffix];
  if (const std::optional<LinkLimit> limit = keys.limit.in(verdict)) {
    set_verdict(run, {*limit, std::string{keys.verdict_text.in(verdict)}});
  }
  if (own["shared_server"].exists()) note_sharing(run, own["shared_server"].is_true());
  if (own["reason" + suffix].exists())
    invalidate(run, std::string{own["reason" + suffix].string()});
}

Run load_flow(const StoredFlow& flow) {
  Run run{.kind = std::string{throughput_kind().name}, .name = "iperf3"};
  const std::string_view error = flow.test["error"].string();
  // No two tests share a cookie, and so none passes for a copy of another.
  run.process_id = static_cast<std::int64_t>(
      std::hash<std::string_view>{}(flow.test["start"]["cookie"].string()) % INT32_MAX + 1);
  const bool has_begun = flow.count("blksize") > 0 && flow.count("num_streams") > 0;
  if (has_begun) set_settings(run, flow);
  if (!has_begun || !set_totals(run, flow)) {
    run.status = Status::failed;
    run.metrics = {};
    run.notes.push_back(error.empty() ? "iperf3's output does not tell what arrived; that of the "
                                        "client or of the receiver does."
                                      : fmt::format("iperf3 failed: {}.", error));
    return run;
  }
  set_ends(run, flow);
  set_course(run, flow);
  set_own(run, flow.test["weir"], flow.suffix);
  if (throughput_kind().received.bytes.of(run) == 0) invalidate(run, "Nothing arrived.");
  if (!error.empty()) {
    shared_details().cut_short.set(run, true);
    invalidate(run, fmt::format("Cut short: {}.", error));
  }
  return run;
}

/// Its `system_info` is what uname -a prints.
Fields environment_of(Node start) {
  std::vector<std::string_view> system = split(start["system_info"].string());
  system.resize(3);
  Fields environment{
      {"iperf3",
       Fields{{"version", start["version"].string()},
              {"system", join_known({std::string{system[0]}, std::string{system[2]}}, " ")}}}};
  if (!system[1].empty()) environment["host_name"] = system[1];
  if (const auto time = start["timestamp"]["timesecs"].integer(); time > 0 && time < UINT32_MAX) {
    environment["date"] = time_text(iso_time, Zone::utc, time.value_or(0));
  }
  return environment;
}

}  // namespace

bool is_output(std::string_view beginning) {
  // With stderr in the same file, warnings come first.
  beginning = trimmed(without_bom(beginning));
  while (beginning.starts_with("warning: ") && beginning.find('\n') != std::string_view::npos) {
    beginning.remove_prefix(beginning.find('\n') + 1);
  }
  if (!beginning.starts_with('{')) return false;
  const std::string_view first = trimmed(beginning.substr(1));
  return first.starts_with("\"start\"") || first.starts_with("\"event\"");
}

std::string as_one_document(std::string_view output) {
  List tests;
  EventSorter events(tests);
  std::set<std::string> cookies;
  for (std::size_t count = 1, at = 0; (at = output.find('{')) != std::string_view::npos; ++count) {
    output.remove_prefix(at);
    try {
      Value object =
          json::read(take_object(output), {.allow_non_finite = true, .allow_repeated_keys = true});
      const std::size_t before = tests.size();
      Node{object}["event"].exists() ? events.take(Node{object})
                                     : void(tests.push_back(std::move(object)));
      if (tests.size() == before) continue;
      // --json-stream-full-output gives a test twice.
      const std::string cookie{Node{tests.back()}["start"]["cookie"].string()};
      if (!cookie.empty() && !cookies.insert(cookie).second) tests.pop_back();
    } catch (const InputError& error) {
      throw InputError(fmt::format("iperf3's object {}: {}", count, error.what()));
    }
  }
  require(!tests.empty(), "iperf3's output ends before its first test does");
  return json::write(Fields{{std::string{tests_key}, std::move(tests)}});
}

bool holds_tests(Node document) {
  return document[tests_key].exists() ||
         (document["start"].is_object() && document["end"].exists());
}

Result load_tests(Node document) {
  std::vector<Node> tests =
      document[tests_key].exists() ? document[tests_key].items() : std::vector{document};
  // A server that is stopped prints one more, of no test.
  const auto has_no_client = [](Node test) { return !test["start"]["cookie"].exists(); };
  if (!std::ranges::all_of(tests, has_no_client)) {
    std::erase_if(tests, [&](Node test) {
      return has_no_client(test) && test["error"].string().starts_with("interrupt");
    });
  }
  require(!tests.empty(), "it holds no test of iperf3's");
  Result result{environment_of(tests.front()["start"])};
  std::map<std::string, std::int64_t> repeats;
  for (const Node& test : tests) {
    const bool is_bidirectional = StoredFlow{test}.is_bidirectional();
    for (const char* suffix : {"", "_bidir_reverse"}) {
      Run& run = result.runs.emplace_back(load_flow({test, suffix}));
      run.repeat = repeats[run.name]++;
      if (!is_bidirectional) break;
    }
  }
  return result;
}

}  // namespace weir::link::iperf3
