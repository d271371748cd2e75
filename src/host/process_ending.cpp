#include "host/process_ending.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include <fmt/core.h>

#include <weir/units.hpp>

#include "core/descriptor.hpp"
#include "core/printable.hpp"
#include "host/new_task.hpp"

namespace weir::host {

std::string without_token(std::string text) {
  const char* inherited = std::getenv("WEIR_TOKEN");
  const std::string_view token = inherited != nullptr ? inherited : "";
  constexpr std::string_view mark = "[token]";
  for (std::size_t at = 0; !token.empty() && (at = text.find(token, at)) != std::string::npos;) {
    text.replace(at, token.size(), mark);
    at += mark.size();
  }
  return text;
}

std::string describe_ending(const ProcessResult& ended, const ProcessOptions& options,
                            std::string_view timeout_setting) {
  switch (ended.ending) {
    case Ending::signalled:
      return fmt::format("It was ended by signal {} ({}).", ended.code, strsignal(ended.code));
    case Ending::timed_out:
      return fmt::format("It timed out after {}; {} sets that.", to_string(options.timeout),
                         timeout_setting);
    case Ending::flooded:
      return fmt::format("It was stopped for writing over {} to stdout.",
                         format_size(options.max_output));
    case Ending::not_started:
      return describe_start_failure("It could not be started", ended.code) + '.';
    default:
      return fmt::format("It exited with status {}.", ended.code);
  }
}

std::string last_words(const std::string& errors) {
  // The cause can come before a long trace, as in Lua, or after it, as in Python.
  constexpr std::size_t head = 200;
  constexpr std::size_t tail = 300;
  std::string text = without_token(errors);
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  if (text.empty()) return "";
  if (text.size() > head + tail) text.replace(head, text.size() - head - tail, " ... ");
  for (const char blank : {'\n', '\t'}) std::ranges::replace(text, blank, ' ');
  return " It said: " + printable(text);
}

}  // namespace weir::host
