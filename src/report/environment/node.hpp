/// Reads a stored environment without trusting its shape: what is not there, or is of another type,
/// reads as nothing.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/value.hpp>

namespace weir::report {

/// Refers to its value, which must outlive it.
class Node {
 public:
  Node() = default;
  explicit Node(const Fields& fields) : fields_(&fields) {}
  explicit Node(const Value& value);

  Node operator[](std::string_view key) const;
  [[nodiscard]] std::vector<Node> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, Node>> entries() const;

  /// There is a value, if only the mark of an absent one.
  [[nodiscard]] bool exists() const { return value_ != nullptr || fields_ != nullptr; }
  /// Why it is marked absent; empty if it is not.
  [[nodiscard]] std::string absence() const;
  [[nodiscard]] bool is_object() const { return fields_ != nullptr && absence().empty(); }
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<bool> boolean() const;
  /// Text, a number, true or false, or a list of those; otherwise empty. Safe for a terminal.
  [[nodiscard]] std::string text() const;

 private:
  const Value* value_ = nullptr;
  const Fields* fields_ = nullptr;
};

/// The parts that are not empty.
std::string join_known(const std::vector<std::string>& parts, std::string_view separator = ", ");

}  // namespace weir::report
