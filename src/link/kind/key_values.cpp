// `TX complete:` and `RX complete:` lines, with the result document's keys.

#include <weir/report.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/printable.hpp"
#include "link/kind/keys.hpp"

namespace weir {
namespace {

bool belongs_to_sender(std::string_view key) {
  const link::ThroughputKind& keys = link::throughput_kind();
  return key.starts_with(keys.sent.prefix) || key.starts_with(keys.sender.name + '_') ||
         key == keys.retransmits.name || key == keys.tcp.retransmitted_percent.name ||
         key == keys.tcp.spurious_retransmits.name;
}

/// Never with an exponent, which not every awk or shell reads.
std::string plain(Node figure) {
  if (const auto whole = figure.integer()) return std::to_string(*whole);
  const double number = figure.number().value_or(0);
  std::string text = fmt::format("{:.{}f}", number, std::abs(number) < 1000 ? 9 : 3);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string word(std::string_view text) {
  std::string safe = printable(text);
  std::ranges::replace(safe, ' ', '_');
  return safe;
}

std::string lines(const Run& run, std::string_view stream, Node metrics, Node drops) {
  const link::ThroughputKind& keys = link::throughput_kind();
  std::string labels =
      fmt::format("stream={} name={} status={}", stream, word(run.name), to_string(run.status));
  if (const auto way = keys.direction.node(run).string(); !way.empty())
    labels += " direction=" + word(way);
  std::string sent = "TX complete: " + labels;
  std::string received = "RX complete: " + labels;
  for (const auto& [key, value] : metrics.entries()) {
    if (!value.number()) continue;
    const std::string pair = fmt::format(" {}={}", word(key), plain(value));
    if (belongs_to_sender(key) || key == keys.seconds.name) sent += pair;
    if (!belongs_to_sender(key)) received += pair;
  }
  for (const auto& [cause, count] : drops.entries()) {
    if (count.number()) received += fmt::format(" drop_{}={}", word(cause), plain(count));
  }
  return sent + '\n' + received + '\n';
}

}  // namespace

std::string to_key_values(const Result& result) {
  const link::ThroughputKind& keys = link::throughput_kind();
  std::string text;
  for (const Run& run : result.runs) {
    std::size_t index = 0;
    for (const Node& stream : keys.each_stream.of(run)) {
      text += lines(run, std::to_string(index++), keys.stream_metrics.in(stream),
                    keys.stream_drops.in(stream));
    }
    text += lines(run, "total", run.metrics.values(), keys.drops.of(run));
  }
  return text;
}

}  // namespace weir
