/// The one reader of plain data that anyone may have written or edited: what is not there, or is of
/// another type, reads as nothing.
///
///     Node{result.environment}["cpu"]["cores"].number().value_or(1);
///
/// A run's own keys are read through its kind's declaration (kind.hpp), which uses this.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/value.hpp>

namespace weir {

/// Refers to its value, which must outlive it.
class Node {
 public:
  Node() = default;
  Node(const Fields& fields) : fields_(&fields) {}
  explicit Node(const Value& value);

  Node operator[](std::string_view key) const;
  [[nodiscard]] std::vector<Node> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, Node>> entries() const;

  /// There is a value, if only null or the mark of an absent one.
  [[nodiscard]] bool exists() const { return value_ != nullptr || fields_ != nullptr; }
  /// Why it is marked absent, as in an environment; empty if it is not.
  [[nodiscard]] std::string absence() const;
  [[nodiscard]] bool is_object() const { return fields_ != nullptr && absence().empty(); }

  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  [[nodiscard]] std::optional<bool> boolean() const;
  [[nodiscard]] bool is_true() const { return boolean().value_or(false); }
  /// Each is what is stored, or empty.
  [[nodiscard]] std::string_view string() const;
  [[nodiscard]] const Fields& fields() const;
  [[nodiscard]] const List& list() const;

  /// For people: text, a number, true or false, or a list of those; otherwise empty. Safe for a
  /// terminal.
  [[nodiscard]] std::string text() const;

 private:
  const Value* value_ = nullptr;
  const Fields* fields_ = nullptr;
};

/// The parts that are not empty.
std::string join_known(const std::vector<std::string>& parts, std::string_view separator = ", ");

}  // namespace weir
