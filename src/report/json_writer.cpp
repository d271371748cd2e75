#include "report/json.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "core/node.hpp"
#include "report/json_library.hpp"

namespace weir::json {
namespace {

/// The library's output stream, over a string.
struct JsonOutput {
  using Ch = char;
  void Put(char byte) { text += byte; }  // NOLINT(readability-identifier-naming)
  void Flush() {}                        // NOLINT(readability-identifier-naming)

  std::string text;
};

using Compact = rapidjson::Writer<JsonOutput>;
using Indented = rapidjson::PrettyWriter<JsonOutput>;

bool is_number(const Value& value) {
  return Node{value}.integer() || std::holds_alternative<double>(value.data());
}

/// A line for each of a histogram's numbers would triple the size of a result.
void keep_on_one_line(Indented& writer, bool keep) {
  writer.SetFormatOptions(keep ? rapidjson::kFormatSingleLineArray : rapidjson::kFormatDefault);
}
void keep_on_one_line(Compact& /*writer*/, bool /*keep*/) {}

template <class Writer>
void write_text(Writer& writer, std::string_view text) {
  const std::string valid = valid_utf8(text);
  writer.String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
}

template <class Writer>
void write_value(Writer& writer, const Value& value) {
  const auto write_data = [&]<class T>(const T& data) {
    if constexpr (std::is_same_v<T, List>) {
      writer.StartArray();
      keep_on_one_line(writer, std::ranges::all_of(data, is_number));
      for (const Value& item : data) write_value(writer, item);
      writer.EndArray();
      keep_on_one_line(writer, false);
    } else if constexpr (std::is_same_v<T, Fields>) {
      writer.StartObject();
      for (const auto& [key, item] : data) {
        write_text(writer, key);
        write_value(writer, item);
      }
      writer.EndObject();
    } else if constexpr (std::is_same_v<T, std::string>) {
      write_text(writer, data);
    } else if constexpr (std::is_same_v<T, double>) {
      std::isfinite(data) ? writer.Double(data) : writer.Null();
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      writer.Int64(data);
    } else if constexpr (std::is_same_v<T, bool>) {
      writer.Bool(data);
    } else {
      writer.Null();
    }
  };
  std::visit(write_data, value.data());
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  if (std::ranges::none_of(text, [](char byte) { return (byte & 0x80) != 0; })) {
    return std::string{text};
  }
  std::string valid;
  while (!text.empty()) {
    rapidjson::MemoryStream input(text.data(), text.size());
    unsigned code_point = 0;
    const bool is_valid = rapidjson::UTF8<>::Decode(input, &code_point);
    valid += is_valid ? text.substr(0, input.Tell()) : "\uFFFD";
    text.remove_prefix(is_valid ? input.Tell() : 1);
  }
  return valid;
}

std::string write(const Value& value, int indent) {
  JsonOutput output;
  if (indent < 0) {
    Compact writer(output);
    write_value(writer, value);
  } else {
    Indented writer(output);
    writer.SetIndent(' ', static_cast<unsigned>(indent));
    write_value(writer, value);
  }
  return std::move(output.text);
}

}  // namespace weir::json
