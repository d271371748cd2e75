/// Quantities as people type and read them. `k`, `M`, `G` and `T` are powers of 1000; `Ki`, `Mi`,
/// `Gi` and `Ti` are powers of 1024. Parsing ignores the locale and throws InputError.
///
///     weir::parse_size("64Ki");                                // 65536
///     weir::message_rate(weir::parse_rate("1G"), 1250);        // 100,000 a second
///     weir::to_string(weir::BitRate{9.41e9});                  // "9.41 Gbit/s"
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include <weir/clock.hpp>

namespace weir {

struct BitRate {
  double per_second = 0;
};

struct MessageRate {
  double per_second = 0;
};

/// As fast as it will go.
struct MaxRate {};

using Rate = std::variant<MaxRate, BitRate, MessageRate>;

/// The rate in messages of `size` payload bytes; nothing for MaxRate.
std::optional<MessageRate> message_rate(const Rate& rate, std::uint64_t size);

/// "10G", "10Gbit/s", "50kpps" or "max".
Rate parse_rate(std::string_view text);
/// Bytes: "1472", "64Ki", "1MB".
std::uint64_t parse_size(std::string_view text);
/// "1000", "10k", "1e6".
std::uint64_t parse_count(std::string_view text);
/// "5", "0.5s", "100ms", "2min", "1h".
Seconds parse_seconds(std::string_view text);

/// "0.02" or "2%".
double parse_ratio(std::string_view text);

/// These print three significant digits.
std::string to_string(BitRate rate);
std::string to_string(MessageRate rate);
std::string to_string(Seconds time);
std::string format_percent(double percent);

/// Exact: "1472 B", "128 KiB".
std::string format_size(std::uint64_t bytes);
/// Exact: "19,412".
std::string format_count(std::uint64_t count);

}  // namespace weir
