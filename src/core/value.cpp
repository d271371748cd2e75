#include <weir/value.hpp>

namespace weir {
namespace {

template <class T>
const T& expect(const Value::Data& data, const char* expected) {
  if (const T* value = std::get_if<T>(&data)) return *value;
  throw InputError(std::string{"expected "} + expected);
}

}  // namespace

Value::Value() = default;
Value::Value(bool value) : data_(value) {}
Value::Value(double value) : data_(value) {}
Value::Value(const char* text) : data_(std::string{text}) {}
Value::Value(std::string_view text) : data_(std::string{text}) {}
Value::Value(std::string text) : data_(std::move(text)) {}
Value::Value(List list) : data_(std::move(list)) {}
Value::Value(Fields fields) : data_(std::move(fields)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value::~Value() = default;

// The other value may be a part of this one, so it is taken out before this one is destroyed.
Value& Value::operator=(const Value& other) { return *this = Value{other}; }
Value& Value::operator=(Value&& other) noexcept {
  Data taken = std::move(other.data_);
  data_ = std::move(taken);
  return *this;
}

bool Value::boolean() const { return expect<bool>(data_, "true or false"); }
std::int64_t Value::integer() const { return expect<std::int64_t>(data_, "a whole number"); }
const std::string& Value::text() const { return expect<std::string>(data_, "text"); }
const List& Value::list() const { return expect<List>(data_, "a list"); }
const Fields& Value::fields() const { return expect<Fields>(data_, "an object"); }

double Value::number() const {
  if (const auto* whole = std::get_if<std::int64_t>(&data_)) return static_cast<double>(*whole);
  return expect<double>(data_, "a number");
}

}  // namespace weir
