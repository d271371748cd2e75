/// Structures with WEIR_WIRE_FIELDS to and from plain values. Unpacking throws InputError.
#pragma once

#include <limits>
#include <optional>
#include <tuple>

#include <weir/clock.hpp>
#include <weir/value.hpp>

namespace weir::link {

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
inline std::int64_t integer_up_to(const Value& from, std::uint64_t most) {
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

/// The alternative of a variant whose position is `type`.
template <class Message, std::size_t Type = 0>
Message unpack_message(std::size_t type, const Value& body) {
  if constexpr (Type == std::variant_size_v<Message>) {
    throw InputError("its type is unknown");
  } else {
    if (type != Type) return unpack_message<Message, Type + 1>(type, body);
    std::variant_alternative_t<Type, Message> message;
    unpack(body, message);
    return message;
  }
}

}  // namespace weir::link
