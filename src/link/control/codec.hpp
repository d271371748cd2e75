/// Control messages to and from bytes. Everything that a stranger sends passes through here.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "link/control/messages.hpp"

namespace weir::link::control {

/// Limits on a message's body: before the client has proved its token, and from a server.
inline constexpr std::size_t max_stranger_bytes = 16 << 10;
inline constexpr std::size_t max_message_bytes = 1 << 20;

/// "WEIR", the version, the type, the body's length as 4 bytes little-endian, and the body: the
/// message's fields as a JSON list.
std::string encode(const Message& message);
/// A frame that a Decoder skips. It has the length of iperf3's cookie, so a server that waits for
/// its client to speak first answers it, whichever protocol it speaks.
std::string knock();
bool may_be_weir(std::string_view bytes);

class Decoder {
 public:
  void set_limit(std::size_t body_bytes) { limit_ = body_bytes; }

  /// Takes bytes in pieces of any size.
  void feed(std::string_view bytes) { pending_ += bytes; }
  /// Nothing until a message is whole. Throws MeasureError as soon as the bytes cannot be one.
  std::optional<Message> next();

 private:
  std::string pending_;
  std::size_t limit_ = max_stranger_bytes;
};

}  // namespace weir::link::control
