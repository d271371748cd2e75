/// A date and a time of day as text.
#pragma once

#include <array>
#include <ctime>
#include <string>

namespace weir {

enum class Zone { utc, local };

/// "2027-01-31T23:59:59Z", in UTC.
inline constexpr const char* iso_time = "%FT%TZ";

/// `format` is that of strftime().
inline std::string time_text(const std::string& format, Zone zone,
                             std::time_t time = std::time(nullptr)) {
  std::tm parts{};
  zone == Zone::local ? localtime_r(&time, &parts) : gmtime_r(&time, &parts);
  std::array<char, 128> text{};
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"  // It may be the user's.
  return {text.data(), std::strftime(text.data(), text.size(), format.c_str(), &parts)};
#pragma GCC diagnostic pop
}

}  // namespace weir
