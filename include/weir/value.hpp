/// Plain data of any shape, for the parts of a result that differ from one kind of run to another.
///
///     weir::Fields cpu{{"model", "EPYC"}, {"cores", 2}};
///     cpu["cores"].number();   // 2.0
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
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

  class Iterator {
   public:
    // NOLINTBEGIN(readability-identifier-naming): the standard library's names.
    using iterator_category = std::forward_iterator_tag;
    using value_type = Entry;
    using difference_type = std::ptrdiff_t;
    using pointer = const Entry*;
    using reference = const Entry&;
    // NOLINTEND(readability-identifier-naming)

    explicit Iterator(const Keyed* block) : block_(block) { settle(); }
    Iterator() = default;

    const Entry& operator*() const { return block_->entries_[at_]; }
    const Entry* operator->() const { return &**this; }
    Iterator& operator++() {
      ++at_;
      settle();
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator{*this}); }
    bool operator==(const Iterator&) const = default;

   private:
    void settle() {
      for (; block_ != nullptr && at_ == block_->entries_.size(); at_ = 0) {
        block_ = block_->more_.get();
      }
    }

    const Keyed* block_ = nullptr;
    std::size_t at_ = 0;
  };

  Keyed() = default;
  Keyed(std::initializer_list<Entry> entries) {
    entries_.reserve(entries.size());
    for (const Entry& entry : entries) (*this)[entry.first] = entry.second;
  }
  Keyed(const Keyed& other) {
    entries_.reserve(other.size());
    for (const Entry& entry : other) entries_.push_back(entry);
  }
  Keyed(Keyed&&) noexcept = default;
  Keyed& operator=(Keyed other) noexcept {
    entries_.swap(other.entries_);
    more_.swap(other.more_);
    return *this;
  }

  /// Adds the key if it is missing.
  T& operator[](std::string_view key) {
    if (const T* found = find(key)) return const_cast<T&>(*found);
    return with_room().emplace_back(std::string{key}, T{}).second;
  }
  [[nodiscard]] const T* find(std::string_view key) const {
    for (const Keyed* block = this; block != nullptr; block = block->more_.get()) {
      for (const Entry& entry : block->entries_) {
        if (entry.first == key) return &entry.second;
      }
    }
    return nullptr;
  }
  /// Throws InputError if the key is missing.
  [[nodiscard]] const T& at(std::string_view key) const {
    if (const T* found = find(key)) return *found;
    throw InputError("\"" + std::string{key} + "\" is missing");
  }
  /// It may move other entries.
  void erase(std::string_view key) {
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (entry->first == key) return void(entries_.erase(entry));
    }
    if (more_) more_->erase(key);
  }

  [[nodiscard]] bool empty() const { return begin() == end(); }
  [[nodiscard]] std::size_t size() const { return entries_.size() + (more_ ? more_->size() : 0); }
  [[nodiscard]] Iterator begin() const { return Iterator{this}; }
  [[nodiscard]] Iterator end() const { return {}; }

 private:
  std::vector<Entry>& with_room() {
    if (more_) return more_->with_room();
    if (entries_.empty()) entries_.reserve(4);
    if (entries_.size() < entries_.capacity()) return entries_;
    more_ = std::make_unique<Keyed>();
    more_->entries_.reserve(2 * entries_.size());
    return more_->entries_;
  }

  /// It never grows past its capacity; the next block takes the rest. In a list of single entries
  /// each step of a search missed the cache.
  std::vector<Entry> entries_;
  std::unique_ptr<Keyed> more_;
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
