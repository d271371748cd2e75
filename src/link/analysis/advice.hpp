/// What to do about a buffer that is too small. Each sentence works on a host with stock settings,
/// where the kernel caps --socket-buffer at 208 KiB, and TCP's own sizing goes far beyond that.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weir::link {

/// The commands that let TCP grow a buffer well past the size that it had.
std::string tcp_rmem_command(std::uint64_t granted);
std::string tcp_wmem_command(std::uint64_t granted);

/// `asked` is --socket-buffer, and `granted` the size that the buffer had.
std::string window_advice(std::optional<std::uint64_t> asked, std::uint64_t granted);
std::string send_buffer_advice(std::optional<std::uint64_t> asked, std::uint64_t granted);
/// For a socket that the kernel does not size by itself: UDP's to receive, a Unix one's to send.
std::string overflow_advice(std::optional<std::uint64_t> asked, std::uint64_t granted);
std::string unix_buffer_advice(std::uint64_t granted);

}  // namespace weir::link
