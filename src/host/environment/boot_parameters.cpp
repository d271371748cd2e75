#include "host/environment/boot_parameters.hpp"

#include <algorithm>
#include <cctype>
#include <initializer_list>

#include "core/lower_case.hpp"
#include "core/text.hpp"
#include "host/credentials/search.hpp"

namespace weir::host {
namespace {

constexpr auto npos = std::string_view::npos;

struct BootParameter {
  std::string_view name;
  /// With its "=", or empty.
  std::string_view rest;
};

/// Joins what `rewrite` makes of each word. As in the kernel, double quotes protect spaces.
template <class Rewrite>
std::string rewrite_words(std::string_view line, Rewrite rewrite) {
  std::string result;
  while (!line.empty()) {
    bool quoted = false;
    std::size_t size = 0;
    for (; size < line.size() && (quoted || static_cast<unsigned char>(line[size]) > ' '); ++size) {
      if (line[size] == '"') quoted = !quoted;
    }
    if (const std::string_view word = line.substr(0, size); !word.empty()) {
      const std::size_t equals = std::min(word.find('='), word.size());
      if (!result.empty()) result += ' ';
      result += rewrite(BootParameter{word.substr(0, equals), word.substr(equals)});
    }
    line.remove_prefix(std::min(size + 1, line.size()));
  }
  return result;
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  const std::string lower = lower_case(text);
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return lower.find(word) != npos; });
}

bool names_a_secret(std::string_view name) {
  if (name == "iommu.passthrough" || name.ends_with("keymap")) return false;
  return mentions(name, {"token", "secret", "pass", "pwd", "key", "auth", "cred", "psk", "jwt",
                         "bearer", "cookie", "session", "signature", "seed", "systemd.setenv"}) ||
         name.ends_with("pw");
}

bool has_any(std::string_view text, int (*is_kind)(int)) {
  return std::ranges::any_of(text, [&](unsigned char letter) { return is_kind(letter) != 0; });
}

/// A long unbroken mix of letters and digits, or a longer one in both cases with base64's signs.
bool looks_random(std::string_view text) {
  const auto has_run = [&](std::string_view breaks, std::size_t length, bool in_both_cases) {
    return std::ranges::any_of(split(text, breaks), [&](std::string_view run) {
      return run.size() >= length && has_any(run, isdigit) &&
             (in_both_cases ? has_any(run, isupper) && has_any(run, islower)
                            : has_any(run, isalpha));
    });
  };
  // Longer than the parts of a UUID or of a kernel's file name, which are to stay.
  constexpr std::size_t shortest_plain = 20;
  constexpr std::size_t shortest_base64 = 32;
  return has_run(" \",.:;=()+/-_", shortest_plain, false) ||
         has_run(" \",.:;=()", shortest_base64, true);
}

bool holds_a_secret(std::string_view value) {
  // A URL may have a password before its host, or a signature in its query. iSCSI has the same.
  if (value.find(':') != npos && value.find_first_of("@?") != npos) return true;
  const std::size_t inner_equals = value.rfind('=');
  return looks_random(value) ||
         (inner_equals != npos && names_a_secret(value.substr(0, inner_equals)));
}

bool is_harmless(const BootParameter& word) {
  if (mentions(word.name, {"host", "name", "serial", "uuid", "addr", "mac", "bootif"}))
    return false;
  const std::string_view value = word.rest.substr(1);
  // A longer number could be a serial one.
  constexpr std::size_t longest_setting = 10;
  if (value.size() <= longest_setting && value.find_first_not_of("0123456789,-KMG") == npos)
    return true;
  constexpr std::string_view tuning =
      "isolcpus nohz rcu_nocbs irqaffinity mitigations spec iommu intel_ amd_ idle cpufreq. "
      "cpuidle "
      "clocksource tsc preempt hugepage default_hugepagesz transparent_hugepage numa pcie_ nosmt "
      "swiotlb";
  return has_word("on off auto force none y n Y N", value) ||
         std::ranges::any_of(split(tuning), [&](auto one) { return word.name.starts_with(one); });
}

std::string as_it_is(const BootParameter& word) { return std::string{word.name}.append(word.rest); }
std::string without_value(const BootParameter& word) {
  return (std::string{word.name} + '=').append(redacted);
}

}  // namespace

std::string without_credentials(std::string_view command_line) {
  bool follows_secret_option = false;
  return rewrite_words(command_line, [&](const BootParameter& word) {
    const bool is_option = word.name.starts_with('-');
    const bool is_secret_value = follows_secret_option && !is_option;
    follows_secret_option = is_option && word.rest.empty() && names_a_secret(word.name);
    if (is_secret_value || holds_a_secret(word.name)) return std::string{redacted};
    if (word.rest.empty()) return as_it_is(word);
    return names_a_secret(word.name) || holds_a_secret(word.rest.substr(1)) ? without_value(word)
                                                                            : as_it_is(word);
  });
}

std::string without_identity(std::string_view command_line) {
  bool is_for_init = false;
  return rewrite_words(command_line, [&](const BootParameter& word) {
    const bool is_option = word.name.starts_with('-');
    if (word.name.find_first_of(":/@") != npos || (is_for_init && !is_option)) {
      return std::string{redacted};
    }
    is_for_init = is_for_init || word.name == "--";
    return word.rest.empty() || is_harmless(word) ? as_it_is(word) : without_value(word);
  });
}

}  // namespace weir::host
