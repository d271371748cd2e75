#include "micro/filter/filter.hpp"

#include <regex.h>

#include <array>
#include <memory>

#include <fmt/core.h>

#include <weir/error.hpp>

#include "host/cpus.hpp"

namespace weir::micro {
namespace {

/// The C library builds its automaton as it meets names, so this part of the cost cannot be known
/// beforehand. An ordinary filter takes microseconds for a name.
constexpr Seconds matching_time{2};
constexpr Seconds more_for_each_name{50e-6};
/// Of a filter, in a message.
constexpr std::size_t most_quoted = 60;

[[noreturn]] void refuse_filter(std::string_view filter, std::string_view fault) {
  throw InputError(fmt::format("the filter \"{:.{}}{}\" {}", filter, most_quoted,
                               filter.size() > most_quoted ? "..." : "", fault));
}

std::string pattern_of(std::string_view filter) try {
  return bounded_pattern(filter == "all" ? "" : filter.substr(filter.starts_with('-') ? 1 : 0));
} catch (const InputError& error) {
  refuse_filter(filter, error.what());
}

}  // namespace

std::vector<std::size_t> choose(std::span<const std::string_view> names, std::string_view filter) {
  regex_t compiled;
  if (const int error = regcomp(&compiled, pattern_of(filter).c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 128> reason{};
    regerror(error, &compiled, reason.data(), reason.size());
    refuse_filter(filter, fmt::format("is no regular expression: {}", reason.data()));
  }
  const std::unique_ptr<regex_t, void (*)(regex_t*)> regex(&compiled, regfree);
  Seconds deadline = host::thread_cpu_time() + matching_time;
  std::vector<std::size_t> chosen;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const bool matches =
        regexec(regex.get(), std::string{names[index]}.c_str(), 0, nullptr, 0) == 0;
    if (matches != filter.starts_with('-')) chosen.push_back(index);
    deadline += more_for_each_name;
    if (host::thread_cpu_time() <= deadline) continue;
    refuse_filter(filter, fmt::format("is too costly: it took over {} s to try on {} of {} names",
                                      matching_time.count(), index + 1, names.size()));
  }
  return chosen;
}

std::string parse_filter(const std::string& typed) {
  pattern_of(typed);
  return typed;
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char byte : text) {
    // An extended regular expression may not escape other characters, such as "]" and "}".
    if (std::string_view{".[\\()*+?{|^$"}.find(byte) != std::string_view::npos) pattern += '\\';
    pattern += byte;
  }
  return pattern;
}

}  // namespace weir::micro
