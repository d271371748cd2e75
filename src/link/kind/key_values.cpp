// `TX complete:` and `RX complete:` lines, with the result document's keys.

#include <weir/report.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "core/printable.hpp"

namespace weir {
namespace {

bool belongs_to_sender(std::string_view key) {
  return key.starts_with("sent_") || key.starts_with("sender_") ||
         key.starts_with("retransmitted_");
}

/// Never with an exponent, which not every awk or shell reads.
std::string plain(const Value& number) {
  if (const auto* whole = std::get_if<std::int64_t>(&number.data())) return std::to_string(*whole);
  std::string text =
      fmt::format("{:.{}f}", number.number(), std::abs(number.number()) < 1000 ? 9 : 3);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string word(std::string_view text) {
  std::string safe = printable(text);
  std::ranges::replace(safe, ' ', '_');
  return safe;
}

std::string lines(const Run& run, std::string_view stream, const Fields& metrics,
                  const Value* drops) {
  std::string labels =
      fmt::format("stream={} name={} status={}", stream, word(run.name), to_string(run.status));
  if (const Value* way = run.parameters.find("direction"))
    labels += " direction=" + word(way->text());
  std::string sent = "TX complete: " + labels;
  std::string received = "RX complete: " + labels;
  for (const auto& [key, value] : metrics) {
    const std::string pair = fmt::format(" {}={}", word(key), plain(value));
    if (belongs_to_sender(key) || key == "seconds") sent += pair;
    if (!belongs_to_sender(key)) received += pair;
  }
  if (drops != nullptr) {
    for (const auto& [cause, count] : drops->fields()) {
      received += fmt::format(" drop_{}={}", word(cause), plain(count));
    }
  }
  return sent + '\n' + received + '\n';
}

}  // namespace

std::string to_key_values(const Result& result) {
  std::string text;
  for (const Run& run : result.runs) {
    if (const Value* streams = run.details.find("streams")) {
      for (std::size_t index = 0; index < streams->list().size(); ++index) {
        const Fields& stream = streams->list()[index].fields();
        text +=
            lines(run, std::to_string(index), stream.at("metrics").fields(), stream.find("drops"));
      }
    }
    text += lines(run, "total", run.metrics.values(), run.details.find("drops"));
  }
  return text;
}

}  // namespace weir
