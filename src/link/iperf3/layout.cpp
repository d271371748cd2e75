#include "link/iperf3/layout.hpp"

#include <cctype>
#include <cmath>

#include <fmt/format.h>

#include "report/json.hpp"

namespace weir::link::iperf3 {
namespace {

constexpr std::string_view rule = "- - - - - - - - - - - - - - - - - - - - - - - - -\n";
constexpr std::string_view loss_heading = "         Jitter    Lost/Total Datagrams";

double figure(Node row, std::string_view key) { return row[key].number().value_or(0); }

/// In bytes for a capital `unit`, and otherwise in bits.
std::string amount(double bytes, char unit) {
  constexpr std::array<std::string_view, 5> prefixes{"", "K", "M", "G", "T"};
  const bool in_bytes = std::isupper(unit) != 0;
  const double step = in_bytes ? 1024 : 1000;
  const std::size_t chosen = std::string_view{" kmgt"}.find(static_cast<char>(std::tolower(unit)));
  double number = in_bytes ? bytes : 8 * bytes;
  std::size_t prefix = 0;
  for (; prefix < std::min(chosen, prefixes.size() - 1); ++prefix) {
    if (chosen == std::string_view::npos && number < step) break;
    number /= step;
  }
  const int decimals = number < 9.995 ? 2 : number < 99.95 ? 1 : 0;
  return fmt::format("{:4.{}f} {}{}", number, decimals, prefixes[prefix],
                     in_bytes ? "Bytes" : "bits");
}

std::string heading(const Viewpoint& view, std::string_view more) {
  return fmt::format("[ ID]{} Interval           Transfer     Bitrate{}\n",
                     view.settings.bidirectional ? "[Role]" : "", more);
}

std::string role_of(const Viewpoint& view, Node row) {
  if (!view.settings.bidirectional) return "";
  return fmt::format("[{}-{}]", row["sender"].is_true() ? "TX" : "RX",
                     view.side == Side::client ? 'C' : 'S');
}

std::string loss_columns(Node row) {
  const std::string jitter = row["jitter_ms"].number()
                                 ? fmt::format("{:5.3f}", figure(row, "jitter_ms"))
                                 : std::string{"    -"};
  if (!row["lost_packets"].number()) return fmt::format("  {} ms  Unknown  ", jitter);
  return fmt::format("  {} ms  {:.0f}/{:.0f} ({:.2g}%)  ", jitter, figure(row, "lost_packets"),
                     figure(row, "packets"), figure(row, "lost_percent"));
}

std::string last_columns(const Viewpoint& view, Node row) {
  if (row["jitter_ms"].exists()) return loss_columns(row);
  if (row["packets"].exists()) {
    return fmt::format(" {:{}} {:.0f}  ", "", view.settings.bidirectional ? 10 : 0,
                       figure(row, "packets"));
  }
  if (!row["retransmits"].number()) return std::string(18, ' ');
  const std::string retransmits = fmt::format("  {:3.0f}", figure(row, "retransmits"));
  if (!row["snd_cwnd"].exists()) {
    return retransmits + std::string(row["socket"].exists() ? 12 : 13, ' ');
  }
  return fmt::format("{}   {}       ", retransmits, amount(figure(row, "snd_cwnd"), 'A'));
}

/// Empty for an end that has told nothing.
std::string row_text(const Viewpoint& view, Node row, char unit, std::string_view last_word) {
  if (!row["bytes"].number()) return "";
  const std::optional<std::int64_t> socket = row["socket"].integer();
  return fmt::format("[{:>3}]{} {:6.2f}-{:<6.2f} sec  {}  {}/sec{}{}\n",
                     socket ? std::to_string(*socket) : "SUM", role_of(view, row),
                     figure(row, "start"), figure(row, "end"), amount(figure(row, "bytes"), 'A'),
                     amount(figure(row, "bits_per_second") / 8, unit), last_columns(view, row),
                     last_word);
}

std::string interval_heading(const Viewpoint& view) {
  const bool only_sends = view.sends(0) && !view.settings.bidirectional;
  if (view.settings.udp) {
    return heading(view, only_sends ? "         Total Datagrams" : loss_heading);
  }
  return heading(view, only_sends || view.settings.bidirectional ? "         Retr  Cwnd" : "");
}

/// A server shows only its own end.
std::string both_ends_text(const Viewpoint& view, BothEnds rows, char unit) {
  const bool sends = Node{rows.sent}["sender"].is_true();
  const double reordered = figure(rows.sent, "out_of_order");
  if (view.settings.udp) {
    rows.sent["jitter_ms"] = rows.sent["lost_packets"] = rows.sent["lost_percent"] = 0;
  }
  std::string text;
  if (view.side == Side::client || sends) text += row_text(view, rows.sent, unit, "sender");
  if (reordered > 0) {
    text += fmt::format("[SUM]{} {:4.1f}-{:4.1f} sec  {:.0f} datagrams received out-of-order\n",
                        role_of(view, rows.sent), 0.0, figure(rows.sent, "end"), reordered);
  }
  if (view.side == Side::client || !sends) text += row_text(view, rows.received, unit, "receiver");
  return text;
}

std::string ends_text(const Viewpoint& view, Node end) {
  const auto cpu = [&](const std::string& prefix) {
    const Node percents = end["cpu_utilization_percent"];
    if (!percents[prefix + "total"].number()) return std::string{"unknown"};
    return fmt::format("{:.1f}% ({:.1f}%u/{:.1f}%s)", figure(percents, prefix + "total"),
                       figure(percents, prefix + "user"), figure(percents, prefix + "system"));
  };
  const bool sends = view.sends(0);
  std::string text =
      fmt::format("CPU Utilization: local/{} {}, remote/{} {}\n", sends ? "sender" : "receiver",
                  cpu("host_"), sends ? "receiver" : "sender", cpu("remote_"));
  for (const auto& [label, key] :
       {std::pair{"snd", "sender_tcp_congestion"}, std::pair{"rcv", "receiver_tcp_congestion"}}) {
    if (end[key].string().empty()) continue;
    text += fmt::format("{}_tcp_congestion {}\n", label, end[key].string());
  }
  return text;
}

/// `depth` is absent on one line.
void append_json(std::string& text, const Value& value, std::optional<std::size_t> depth) {
  const std::optional<std::size_t> inner = depth ? std::optional{*depth + 1} : std::nullopt;
  const auto new_line = [&](std::optional<std::size_t> tabs) {
    if (tabs) text.append("\n").append(*tabs, '\t');
  };
  if (const auto* list = std::get_if<List>(&value.data())) {
    text += '[';
    for (const Value& item : *list) {
      if (&item != list->data()) text += depth ? ", " : ",";
      append_json(text, item, inner);
    }
    text += ']';
  } else if (const auto* fields = std::get_if<Fields>(&value.data())) {
    text += '{';
    for (const auto& [key, item] : *fields) {
      if (text.back() != '{') text += ',';
      new_line(inner);
      text += json::write(key) + (depth ? ":\t" : ":");
      append_json(text, item, inner);
    }
    new_line(depth);
    text += '}';
  } else {
    // A typed reader takes "3.0" for no integer.
    text += json::write(value);
    if (text.ends_with(".0")) text.resize(text.size() - 2);
  }
}

}  // namespace

std::string interval_text(const Viewpoint& view, Node interval, char unit, bool is_first) {
  const std::uint64_t streams = view.settings.streams;
  std::string text = is_first ? interval_heading(view) : std::string{streams > 1 ? rule : ""};
  const std::vector<Node> rows = interval["streams"].items();
  for (std::size_t lane = 0; lane < rows.size(); ++lane) {
    const std::string_view last_word = rows[lane]["omitted"].is_true() ? "(omitted)" : "";
    text += row_text(view, rows[lane], unit, last_word);
    if (streams > 1 && (lane + 1) % streams == 0) {
      text += row_text(view, interval["sum" + view.suffix(lane)], unit, last_word);
    }
  }
  return text;
}

std::string summary_text(const Viewpoint& view, const TestSummary& summary, char unit,
                         bool verbose) {
  const bool has_retransmits = std::ranges::any_of(summary.flows, [&](const FlowSummary& flow) {
    return Node{flow.sum.sent}["retransmits"].number() &&
           (view.side == Side::client || view.sends(flow.first_lane));
  });
  std::string text{rule};
  if (verbose) text += "Test Complete. Summary Results:\n";
  text += heading(view, view.settings.udp ? loss_heading : has_retransmits ? "         Retr" : "");
  for (const FlowSummary& flow : summary.flows) {
    for (const BothEnds& stream : flow.streams) text += both_ends_text(view, stream, unit);
    if (flow.streams.size() > 1) text += both_ends_text(view, flow.sum, unit);
  }
  return verbose ? text + ends_text(view, summary.end) : text;
}

std::string json_text(const Value& value, bool on_one_line) {
  std::string text;
  append_json(text, value, on_one_line ? std::nullopt : std::optional<std::size_t>{0});
  return text + '\n';
}

}  // namespace weir::link::iperf3
