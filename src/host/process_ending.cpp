#include "host/process_ending.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/printable.hpp"
#include "host/credentials/masks.hpp"
#include "host/new_task.hpp"

namespace weir::host {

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

std::string last_words(const ProcessResult& ended, const ProcessOptions& options) {
  // The cause can come before a long trace, as in Lua, or after it, as in Python.
  constexpr std::size_t head = 200;
  constexpr std::size_t tail = 300;
  // Before it is shortened, which could leave half a secret and take away its name.
  CredentialMasks masks;
  masks.learn(options.arguments);
  masks.learn(options.environment);
  masks.learn(ended.errors);
  std::string text = masks.masked(ended.errors);
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  if (text.empty()) return "";
  if (text.size() > head + tail) text.replace(head, text.size() - head - tail, " ... ");
  for (const char blank : {'\n', '\t'}) std::ranges::replace(text, blank, ' ');
  return " It said: " + printable(text);
}

}  // namespace weir::host
