#include "link/control/codec.hpp"

#include <cstring>

#include <fmt/core.h>

#include "link/wire_value.hpp"
#include "report/json.hpp"

namespace weir::link::control {
namespace {

constexpr std::string_view magic = "WEIR";
constexpr std::size_t header_size = 10;

}  // namespace

std::string encode(const Message& message) {
  const std::string body =
      json::write(std::visit([](const auto& one) { return pack(one); }, message));
  const auto length = static_cast<std::uint32_t>(body.size());
  std::string frame{magic};
  frame += static_cast<char>(protocol_version);
  frame += static_cast<char>(message.index());
  frame.append(reinterpret_cast<const char*>(&length), sizeof length);
  return frame + body;
}

std::optional<Message> Decoder::next() {
  const std::string_view bytes = pending_;
  if (!magic.starts_with(bytes.substr(0, magic.size()))) {
    throw MeasureError("the peer does not speak Weir's protocol");
  }
  if (bytes.size() < header_size) return std::nullopt;
  if (const auto version = static_cast<std::uint8_t>(bytes[4]); version != protocol_version) {
    throw MeasureError(fmt::format(
        "the peer speaks version {} of Weir's protocol and this end version {}; use the same Weir "
        "at both ends",
        version, protocol_version));
  }
  std::uint32_t length = 0;
  std::memcpy(&length, &bytes[6], sizeof length);
  if (length > limit_) {
    throw MeasureError(
        fmt::format("the peer began a message of {} bytes; the limit is {}", length, limit_));
  }
  if (bytes.size() < header_size + length) return std::nullopt;
  try {
    Message message = unpack_message<Message>(static_cast<std::uint8_t>(bytes[5]),
                                              json::read(bytes.substr(header_size, length)));
    pending_.erase(0, header_size + length);
    return message;
  } catch (const InputError& error) {
    throw MeasureError(fmt::format("the peer sent a malformed message: {}", error.what()));
  }
}

}  // namespace weir::link::control
