/// What an iperf3 peer sends, and iperf3's command line. An input is tried as flags, one a line; as
/// a datagram; and as a client's settings, followed by the peer's results for those.
#pragma once

#include <weir/report.hpp>

#include "core/text.hpp"
#include "link/analysis/analysis.hpp"
#include "link/iperf3/flags.hpp"
#include "link/iperf3/layout.hpp"
#include "link/iperf3/server_log.hpp"
#include "link/iperf3/test_plan.hpp"
#include "link/session/client_follower.hpp"
#include "oracle.hpp"
#include "report/json.hpp"

namespace weir::fuzz::iperf3 {

using namespace link::iperf3;

inline constexpr unsigned structured_eighths = 6;

inline void check_settings(const TestSettings& settings) {
  const std::string sent = json::write(encode_settings(settings));
  expect(json::write(encode_settings(decode_settings(Node{parse_message(sent)}))) == sent,
         "settings read back the same");
}

inline void check_flags(std::string_view input) {
  const std::vector<std::string_view> lines = split(input, "\n");
  Invocation all;
  if (!accepts([&] { all = read_flags(std::vector<std::string>(lines.begin(), lines.end())); }) ||
      all.wants_version) {
    return;
  }
  if (all.settings.block_size == 0) all.settings.block_size = 1448;
  check_settings(all.settings);
  accepts([&] { plan_test(all.settings, {link::Side::client, Seconds{10}}, {}); });
}

inline void check_datagram(std::string_view input) {
  std::array<std::byte, sizeof(link::MessageHeader)> header{};
  if (input.size() < header.size()) return;
  for (const bool long_counters : {false, true}) {
    std::memcpy(header.data(), input.data(), header.size());
    HeaderTranslator translator(header.size(), long_counters);
    translator.from_wire(header);
    const link::MessageHeader read = link::MessageHeader::at(header.data());
    if (read.tag != 0) continue;
    expect(read.sequence < link::max_count, "a count is one that a ledger takes");
    translator.to_wire(header, {});
    expect(std::memcmp(&header[8], &input[8], long_counters ? 8 : 4) == 0, "a count stays itself");
  }
}

inline void check_output(const TestSettings& settings, const TestResults& results) {
  for (const link::Side side : {link::Side::client, link::Side::server}) {
    const Viewpoint view{settings, side, std::vector<int>(settings.lanes())};
    const TestSummary summary =
        summary_figures(view, results, &results, std::vector<StreamExtras>(settings.lanes()));
    expect_harmless(summary_text(view, summary, 'a', true), "a summary");
    expect(json::write(json::read(json_text(summary.end, false))) ==
               json::write(json::read(json_text(summary.end, true))),
           "both layouts are the same JSON");
  }
}

/// The client's threads have sent or received a block a stream, in a second.
inline void check_analysis(const TestSettings& settings, const link::Plan& plan,
                           const TestResults& results) {
  link::Record record{.plan = plan};
  const Watch watch;
  link::ClientFollower follower(record, watch, Seconds{1}, {});
  ServerLog server(record, settings, follower);
  for (const link::RunPart part : {link::RunPart::warmup, link::RunPart::window}) {
    const link::Moment moment{Seconds{part == link::RunPart::window ? 1 : 0}, part,
                              std::vector<link::FlowReading>(plan.flows.size())};
    follower.take(link::Side::client, moment);
    server.follow(moment, Tallies(settings.lanes()));
  }
  const link::LaneLog lane{.activity = link::WindowTimes{.end = Seconds{1}, .watched = Seconds{1}},
                           .sent = {1, settings.block_size},
                           .received = {1, settings.block_size}};
  record.client = {.lanes = {settings.lanes(), lane},
                   .parameters = std::vector<Fields>(plan.flows.size())};
  server.complete(results, ServerWord{results});
  for (std::size_t flow = 0; flow < plan.flows.size(); ++flow) {
    expect_harmless(to_console({{}, {link::analyse_throughput(record, flow)}}), "a run");
  }
}

inline void run(std::string_view input) {
  check_flags(input);
  check_datagram(input);
  TestSettings settings;
  link::Plan plan;
  TestResults results;
  const bool is_test = accepts<std::runtime_error>([&] {
    settings = decode_settings(Node{parse_message(take_until(input, next_file))});
    plan = plan_test(settings, {link::Side::server, Seconds{50}}, {});
    results = decode_results(Node{parse_message(input)}, settings.lanes());
  });
  if (!is_test) return;
  check_settings(settings);
  check_output(settings, results);
  check_analysis(settings, plan, results);
}

}  // namespace weir::fuzz::iperf3
