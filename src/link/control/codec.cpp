#include "link/control/codec.hpp"

#include <cstring>

#include <fmt/format.h>

#include "link/iperf3/opening.hpp"
#include "link/wire_value.hpp"
#include "report/json.hpp"

namespace weir::link::control {
namespace {

constexpr std::string_view magic = "WEIR";
constexpr std::size_t header_size = 10;
constexpr char knock_type = '\xFF';

[[noreturn]] void refuse_foreign(std::string_view bytes) {
  if (iperf3::begins_as_server(bytes)) {
    throw MeasureError("the server is iperf3; to measure throughput against it, add --iperf3");
  }
  throw MeasureError(iperf3::begins_as_client(bytes)
                         ? "the client is iperf3; weir serve --iperf3 serves those too"
                         : "the peer does not speak Weir's protocol");
}

std::string framed(char type, const std::string& body) {
  const auto length = static_cast<std::uint32_t>(body.size());
  std::string frame{magic};
  frame += static_cast<char>(protocol_version);
  frame += type;
  frame.append(reinterpret_cast<const char*>(&length), sizeof length);
  return frame + body;
}

}  // namespace

std::string knock() {
  return framed(knock_type, std::string(iperf3::cookie_size - header_size, 0));
}

bool may_be_weir(std::string_view bytes) {
  return magic.starts_with(bytes.substr(0, magic.size()));
}

std::string encode(const Message& message) {
  return framed(static_cast<char>(message.index()),
                json::write(std::visit([](const auto& one) { return pack(one); }, message)));
}

std::optional<Message> Decoder::next() {
  static const std::string skipped = knock();
  while (pending_.starts_with(skipped)) pending_.erase(0, skipped.size());
  const std::string_view bytes = pending_;
  if (!may_be_weir(bytes)) refuse_foreign(bytes);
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
