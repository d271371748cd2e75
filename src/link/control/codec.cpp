#include "link/control/codec.hpp"

#include <cstring>
#include <limits>

#include <fmt/core.h>

#include "report/json.hpp"

namespace weir::link::control {
namespace {

constexpr std::string_view magic = "WEIR";
constexpr std::size_t header_size = 10;

template <class T>
concept Structure = requires(T value) {
  value.wire_fields();
};

template <class T, template <class...> class Template>
constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
Value pack(const T& from) {
  if constexpr (Structure<T>) {
    return std::apply(
        [](const auto&... fields) {
          List list;
          (list.push_back(pack(fields)), ...);
          return list;
        },
        from.wire_fields());
  } else if constexpr (is_a<T, std::vector>) {
    List list;
    for (const auto& item : from) list.push_back(pack(item));
    return list;
  } else if constexpr (is_a<T, std::optional>) {
    return from ? pack(*from) : Value{};
  } else if constexpr (std::is_same_v<T, Seconds>) {
    return from.count();
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<int>(from);
  } else {
    return from;
  }
}

/// No integer on the wire is negative.
std::int64_t integer_up_to(const Value& from, std::uint64_t most) {
  const std::int64_t value = from.integer();
  if (value < 0 || static_cast<std::uint64_t>(value) > most)
    throw InputError("a number is out of range");
  return value;
}

template <class T>
void unpack(const Value& from, T& into) {
  if constexpr (Structure<T>) {
    const List& list = from.list();
    if (list.size() != std::tuple_size_v<decltype(into.wire_fields())>) {
      throw InputError("the number of fields is wrong");
    }
    auto next = list.begin();
    std::apply([&](auto&... fields) { (unpack(*next++, fields), ...); }, into.wire_fields());
  } else if constexpr (is_a<T, std::vector>) {
    for (const Value& item : from.list()) unpack(item, into.emplace_back());
  } else if constexpr (is_a<T, std::optional>) {
    if (!from.is_null()) unpack(from, into.emplace());
  } else if constexpr (std::is_same_v<T, Seconds>) {
    into = Seconds{from.number()};
  } else if constexpr (std::is_enum_v<T>) {
    into = static_cast<T>(integer_up_to(from, static_cast<std::uint64_t>(T::last)));
  } else if constexpr (std::is_same_v<T, bool>) {
    into = from.boolean();
  } else if constexpr (std::is_integral_v<T>) {
    into = static_cast<T>(integer_up_to(from, std::numeric_limits<T>::max()));
  } else if constexpr (std::is_same_v<T, double>) {
    into = from.number();
  } else if constexpr (std::is_same_v<T, std::string>) {
    into = from.text();
  } else {
    into = from.fields();
  }
}

template <std::size_t Type = 0>
Message unpack_message(std::size_t type, const Value& body) {
  if constexpr (Type == std::variant_size_v<Message>) {
    throw InputError("its type is unknown");
  } else {
    if (type != Type) return unpack_message<Type + 1>(type, body);
    std::variant_alternative_t<Type, Message> message;
    unpack(body, message);
    return message;
  }
}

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
    Message message = unpack_message(static_cast<std::uint8_t>(bytes[5]),
                                     json::read(bytes.substr(header_size, length)));
    pending_.erase(0, header_size + length);
    return message;
  } catch (const InputError& error) {
    throw MeasureError(fmt::format("the peer sent a malformed message: {}", error.what()));
  }
}

}  // namespace weir::link::control
