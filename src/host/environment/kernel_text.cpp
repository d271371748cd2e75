#include "host/environment/kernel_text.hpp"

#include <algorithm>
#include <charconv>

#include <weir/error.hpp>

#include "host/cpus.hpp"

namespace weir::host {

std::optional<std::int64_t> leading_integer(std::string_view text) {
  const bool is_hexadecimal = text.starts_with("0x");
  if (is_hexadecimal) text.remove_prefix(2);
  std::int64_t value = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), value, is_hexadecimal ? 16 : 10);
  return parsed.ec == std::errc{} ? std::optional{value} : std::nullopt;
}

std::optional<double> leading_real(std::string_view text) {
  double value = 0;
  if (!leading_integer(text)) return std::nullopt;
  const auto parsed = std::from_chars(text.begin(), text.end(), value, std::chars_format::fixed);
  return parsed.ec == std::errc{} ? std::optional{value} : std::nullopt;
}

std::optional<std::int64_t> kibibytes(std::string_view text) {
  const std::int64_t count = leading_integer(text).value_or(-1);
  if (count < 0 || count >= std::int64_t{1} << 52) return std::nullopt;
  if (!text.ends_with('K') && !text.ends_with("kB")) return std::nullopt;
  return count * 1024;
}

std::optional<std::string> named_value(std::string_view text, std::string_view name,
                                       char separator) {
  for (const std::string_view line : split(text, "\n")) {
    const std::size_t at = line.find(separator);
    if (at != std::string_view::npos && trimmed(line.substr(0, at)) == name) {
      return std::string{trimmed(line.substr(at + 1))};
    }
  }
  return std::nullopt;
}

std::vector<int> core_list(std::string_view text) {
  // Spares an exception for the empty list, and for the "(null)" of nohz_full.
  if (!leading_integer(text)) return {};
  try {
    std::vector<int> cores = parse_cpus(text);
    std::ranges::sort(cores);
    return cores;
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace weir::host
