#include "core/node.hpp"

#include <cmath>

#include <fmt/format.h>

#include "core/printable.hpp"

namespace weir {
namespace {

template <class T>
const T* as(const Value* value) {
  return value != nullptr ? std::get_if<T>(&value->data()) : nullptr;
}

}  // namespace

Node::Node(const Value& value) : value_(&value), fields_(as<Fields>(&value)) {}

Node Node::operator[](std::string_view key) const {
  const Value* found = fields_ != nullptr ? fields_->find(key) : nullptr;
  return found != nullptr ? Node{*found} : Node{};
}

std::vector<Node> Node::items() const { return {list().begin(), list().end()}; }

std::vector<std::pair<std::string_view, Node>> Node::entries() const {
  if (!is_object()) return {};
  return {fields_->begin(), fields_->end()};
}

std::string Node::absence() const {
  return fields_ != nullptr && fields_->size() == 1 ? (*this)["absent"].text() : "";
}

std::optional<double> Node::number() const {
  if (const auto* whole = as<std::int64_t>(value_)) return static_cast<double>(*whole);
  const auto* real = as<double>(value_);
  return real != nullptr && std::isfinite(*real) ? std::optional{*real} : std::nullopt;
}

std::optional<std::int64_t> Node::integer() const {
  const auto* whole = as<std::int64_t>(value_);
  return whole != nullptr ? std::optional{*whole} : std::nullopt;
}

std::optional<bool> Node::boolean() const {
  const bool* value = as<bool>(value_);
  return value != nullptr ? std::optional{*value} : std::nullopt;
}

std::string_view Node::string() const {
  const auto* text = as<std::string>(value_);
  return text != nullptr ? *text : std::string_view{};
}

const Fields& Node::fields() const {
  static const Fields none;
  return fields_ != nullptr ? *fields_ : none;
}

const List& Node::list() const {
  static const List none;
  const List* found = as<List>(value_);
  return found != nullptr ? *found : none;
}

std::string Node::text() const {
  if (const auto* text = as<std::string>(value_)) return printable(*text);
  if (const auto* whole = as<std::int64_t>(value_)) return std::to_string(*whole);
  if (const auto real = number()) return fmt::format("{}", *real);
  if (const auto truth = boolean()) return *truth ? "true" : "false";
  std::vector<std::string> parts;
  for (const Node& item : items()) parts.push_back(item.text());
  return join_known(parts);
}

std::string join_known(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (!part.empty() && !text.empty()) text += separator;
    text += part;
  }
  return text;
}

}  // namespace weir
