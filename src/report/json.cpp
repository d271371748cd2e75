#include "report/json.hpp"

#include <limits>
#include <type_traits>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace weir::json {
namespace {

using Json = nlohmann::ordered_json;

Json to_library(const Value& value) {
  return std::visit(
      []<class T>(const T& data) {
        Json json;
        if constexpr (std::is_same_v<T, List>) {
          json = Json::array();
          for (const Value& item : data) json.push_back(to_library(item));
        } else if constexpr (std::is_same_v<T, Fields>) {
          json = Json::object();
          for (const auto& [key, item] : data) json[key] = to_library(item);
        } else if constexpr (!std::is_same_v<T, std::monostate>) {
          json = data;
        }
        return json;
      },
      value.data());
}

/// Builds a Value from the parser's events, so that the limits hold before memory is spent.
class Builder final : public nlohmann::json_sax<Json> {
 public:
  Value take() { return std::move(root_); }

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override {
    const bool fits = value <= std::numeric_limits<std::int64_t>::max();
    return add(fits ? Value{value} : Value{static_cast<double>(value)});
  }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool start_array(std::size_t /*size*/) override { return open(false); }
  bool start_object(std::size_t /*size*/) override { return open(true); }
  bool end_array() override { return close(); }
  bool end_object() override { return close(); }

  bool key(std::string& name) override {
    Open& object = open_.back();
    if (object.fields.find(name) != nullptr) {
      throw InputError(fmt::format("the key \"{}\" is repeated", name));
    }
    if (object.fields.size() == max_keys) {
      throw InputError(fmt::format("an object has more than {} keys", max_keys));
    }
    object.key = std::move(name);
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view message = error.what();  // "[json.exception...] parse error at line..."
    throw InputError(std::string{message.substr(message.find("] ") + 2, 200)});
  }

 private:
  struct Open {
    bool is_object = false;
    List list;
    Fields fields;
    std::string key;
  };

  bool add(Value value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (Open& parent = open_.back(); parent.is_object) {
      parent.fields[parent.key] = std::move(value);
    } else {
      parent.list.push_back(std::move(value));
    }
    return true;
  }

  bool open(bool is_object) {
    if (open_.size() == max_depth) {
      throw InputError(fmt::format("the nesting is deeper than {} levels", max_depth));
    }
    open_.push_back({.is_object = is_object});
    return true;
  }

  bool close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    return add(done.is_object ? Value{std::move(done.fields)} : Value{std::move(done.list)});
  }

  std::vector<Open> open_;
  Value root_;
};

}  // namespace

std::string write(const Value& value, int indent) {
  return to_library(value).dump(indent, ' ', false, Json::error_handler_t::replace);
}

Value read(std::string_view text) {
  Builder builder;
  Json::sax_parse(text, &builder);
  return builder.take();
}

}  // namespace weir::json
