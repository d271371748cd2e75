#include "host/kernel_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/descriptor.hpp"
#include "host/cpus.hpp"

namespace weir::host {

std::optional<std::string> read_kernel_file(const std::string& path, std::size_t most) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 4096> block{};
  while (text.size() < most) {
    const ssize_t size = ::read(file.get(), block.data(), block.size());
    if (size == 0) break;
    if (size < 0 && errno != EINTR) return std::nullopt;
    if (size > 0) text.append(block.data(), static_cast<std::size_t>(size));
  }
  text.resize(std::min(text.find('\0'), text.size()));
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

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
