/// Plain data of any shape, for the parts of a result that differ from one kind of run to another.
///
///     weir::Fields cpu{{"model", "EPYC"}, {"cores", 2}};
///     cpu["cores"].number();   // 2.0
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <weir/error.hpp>

namespace weir {

/// A small map that keeps its keys in the order added, and never holds one twice. Adding a key
/// moves no other, so `fields["a"] = fields["b"]` is safe.
template <class T>
class Keyed {
 public:
  using Entry = std::pair<std::string, T>;

  Keyed() = default;
  Keyed(std::initializer_list<Entry> entries) {
    for (const Entry& entry : entries) (*this)[entry.first] = entry.second;
  }

  /// Adds the key if it is missing.
  T& operator[](std::string_view key) {
    if (const T* found = find(key)) return const_cast<T&>(*found);
    return entries_.emplace_back(std::string{key}, T{}).second;
  }
  [[nodiscard]] const T* find(std::string_view key) const {
    for (const Entry& entry : entries_) {
      if (entry.first == key) return &entry.second;
    }
    return nullptr;
  }
  /// Throws InputError if the key is missing.
  [[nodiscard]] const T& at(std::string_view key) const {
    if (const T* found = find(key)) return *found;
    throw InputError("\"" + std::string{key} + "\" is missing");
  }
  void erase(std::string_view key) {
    entries_.remove_if([key](const Entry& entry) { return entry.first == key; });
  }

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }

 private:
  std::list<Entry> entries_;
};

class Value;
using List = std::vector<Value>;
using Fields = Keyed<Value>;

class Value {
 public:
  using Data = std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Fields>;

  Value();
  Value(bool value);
  template <std::integral T>
  Value(T value) : data_(static_cast<std::int64_t>(value)) {}
  Value(double value);
  Value(const char* text);
  Value(std::string_view text);
  Value(std::string text);
  Value(List list);
  Value(Fields fields);

  // Out of line: inlining a recursive variant at every use doubles the time to compile.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  [[nodiscard]] const Data& data() const { return data_; }
  [[nodiscard]] bool is_null() const { return data_.index() == 0; }

  /// Each throws InputError if the value is of another type. An integer is a number too.
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] const List& list() const;
  [[nodiscard]] const Fields& fields() const;

 private:
  Data data_;
};

}  // namespace weir
