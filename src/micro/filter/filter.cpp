#include "micro/filter/filter.hpp"

#include <malloc.h>
#include <regex.h>

#include <algorithm>
#include <array>
#include <optional>

#include <fmt/format.h>

#include <weir/error.hpp>

#include "host/cpus.hpp"

namespace weir::micro {
namespace {

/// The C library builds its automaton as it meets names, so this part of the cost cannot be known
/// beforehand. An ordinary filter takes microseconds for a name.
constexpr Seconds matching_time{2};
constexpr Seconds more_for_each_name{50e-6};
/// It keeps all of that, at hundreds of megabytes a second, so past this it starts afresh.
constexpr std::size_t most_automaton_bytes = 32 << 20;
/// Asking for the heap's size walks through its free lists.
constexpr Seconds between_looks_at_heap{0.01};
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

class CompiledFilter {
 public:
  explicit CompiledFilter(std::string_view filter) {
    if (const int error = regcomp(&regex_, pattern_of(filter).c_str(), REG_EXTENDED | REG_NOSUB)) {
      std::array<char, 128> reason{};
      regerror(error, &regex_, reason.data(), reason.size());
      refuse_filter(filter, fmt::format("is no regular expression: {}", reason.data()));
    }
  }
  CompiledFilter(const CompiledFilter&) = delete;
  CompiledFilter& operator=(const CompiledFilter&) = delete;
  ~CompiledFilter() { regfree(&regex_); }

  bool matches(std::string_view name) {
    return regexec(&regex_, std::string{name}.c_str(), 0, nullptr, 0) == 0;
  }

  /// `now` is the thread's CPU time.
  bool is_overgrown(Seconds now) {
    if (now < next_look_) return false;
    const std::size_t heap = mallinfo2().uordblks;
    least_heap_ = std::min(least_heap_, heap);
    next_look_ = host::thread_cpu_time() + between_looks_at_heap;
    return heap - least_heap_ > most_automaton_bytes;
  }

 private:
  regex_t regex_{};
  Seconds next_look_ = host::thread_cpu_time() + between_looks_at_heap;
  std::size_t least_heap_ = SIZE_MAX;
};

}  // namespace

std::vector<std::size_t> choose(std::span<const std::string_view> names, std::string_view filter) {
  std::optional<CompiledFilter> compiled{filter};
  Seconds deadline = host::thread_cpu_time() + matching_time;
  Seconds spare = matching_time;
  std::vector<std::size_t> chosen;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (compiled->matches(names[index]) != filter.starts_with('-')) chosen.push_back(index);
    deadline += more_for_each_name;
    const Seconds now = host::thread_cpu_time();
    if (compiled->is_overgrown(now)) {
      compiled.emplace(filter);
      // What keeps the memory low is no fault of the filter's, but that too has its end.
      const Seconds lost = std::min(host::thread_cpu_time() - now, spare);
      spare -= lost;
      deadline += lost;
    }
    if (now <= deadline) continue;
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
