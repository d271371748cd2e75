// Makes the schema from schema_frame.json and the kinds' declarations. With WEIR_WRITE_SCHEMA=1
// the test writes it, in place of comparing it.

#include <cstdlib>
#include <fstream>
#include <sstream>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "fleet/kind/keys.hpp"
#include "report/json.hpp"
#include "report/kinds.hpp"
#include "sweep/kind/keys.hpp"

namespace weir {
namespace {

std::string source_file(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream{WEIR_SOURCE "/" + name}.rdbuf();
  return text.str();
}

Fields reference_to(std::string_view name) { return {{"$ref", fmt::format("#/$defs/{}", name)}}; }

template <class KeyType>
List required_of(const KeySet<KeyType>& keys) {
  List names;
  for (const KeyType* key : keys.all()) {
    if (key->traits.required) names.emplace_back(key->name);
  }
  return names;
}

Fields properties_of(const Shape& shape);

Fields object_schema(const Shape* shape) {
  Fields schema{{"type", "object"}};
  if (shape == nullptr) return schema;
  if (List required = required_of(*shape); !required.empty()) schema["required"] = required;
  schema["properties"] = properties_of(*shape);
  return schema;
}

Fields type_schema(const Key& key) {
  if (!key.traits.words.empty()) {
    List words;
    for (const Key::Word& word : key.traits.words) words.emplace_back(word.text);
    return {{"enum", words}};
  }
  switch (key.type) {
    case Key::Type::flag:
      return {{"type", "boolean"}};
    case Key::Type::count:
      return reference_to("count");
    case Key::Type::integer:
      return {{"type", "integer"}};
    case Key::Type::number:
      return {{"type", "number"}};
    case Key::Type::text:
      return {{"type", "string"}};
    case Key::Type::texts:
      return {{"type", "array"}, {"items", Fields{{"type", "string"}}}};
    case Key::Type::list:
      if (key.traits.shape == nullptr) return {{"type", "array"}};
      return {{"type", "array"}, {"items", object_schema(key.traits.shape)}};
    case Key::Type::object:
      return object_schema(key.traits.shape);
    case Key::Type::metrics:
      return reference_to("metrics");
    case Key::Type::any:
      break;
  }
  return {};
}

Fields properties_of(const Shape& shape) {
  Fields properties;
  for (const Key* key : shape.all()) {
    Fields schema = type_schema(*key);
    if (key->traits.nullable && !schema.empty()) {
      schema = {{"anyOf", List{schema, Fields{{"type", "null"}}}}};
    }
    properties[key->name] = schema;
  }
  return properties;
}

Fields kind_schema(const Kind& kind) {
  Fields metrics;
  for (const MetricKey* key : kind.metrics.all()) {
    const Better better = key->traits.better;
    metrics[key->name] =
        better == Better::neither
            ? Fields{}
            : Fields{{"description", fmt::format("{} is better", to_string(better))}};
  }
  Fields properties = properties_of(kind.details);
  properties["parameters"] = Fields{{"properties", properties_of(kind.parameters)}};
  properties["metrics"] = Fields{{"properties", metrics}};
  const Fields whole{
      {"required", required_of(kind.details)},
      {"properties", Fields{{"metrics", Fields{{"required", required_of(kind.metrics)}}}}}};
  return {{"properties", properties},
          {"if", Fields{{"properties", Fields{{"status", Fields{{"const", "valid"}}}}}}},
          {"then", whole}};
}

/// What fits on a line stays on one.
std::string laid_out(const Value& value, std::size_t indent = 0) {
  const Node node{value};
  std::string line = json::write(value);
  if (indent + line.size() < 80 || (node.fields().empty() && node.list().empty())) return line;
  std::vector<std::string> parts;
  for (const auto& [key, inner] : node.fields()) {
    parts.push_back(json::write(key) + ": " + laid_out(inner, indent + 2));
  }
  for (const Value& item : node.list()) parts.push_back(laid_out(item, indent + 2));
  const std::string margin = '\n' + std::string(indent, ' ');
  return line.front() + margin + "  " + join_known(parts, ',' + margin + "  ") + margin +
         line.back();
}

std::string declared_schema() {
  Fields schema = json::read(source_file("tests/kinds/schema_frame.json")).fields();
  Fields definitions = schema.at("$defs").fields();
  List parts;
  for (const Shape* details : {&shared_details().details, &sweep::sweep_keys().details,
                               &fleet::fleet_kind().pair_details}) {
    parts.emplace_back(Fields{{"properties", properties_of(*details)}});
  }
  for (const report::KnownKind& kind : report::known_kinds()) {
    const std::string_view name = kind.keys.name;
    definitions[name] = kind_schema(kind.keys);
    parts.emplace_back(
        Fields{{"if", Fields{{"properties", Fields{{"kind", Fields{{"const", name}}}}}}},
               {"then", reference_to(name)}});
  }
  definitions["declared"] = Fields{{"allOf", parts}};
  schema["$defs"] = definitions;
  return laid_out(schema) + '\n';
}

TEST(Schema, IsWhatTheKindsDeclare) {
  if (std::getenv("WEIR_WRITE_SCHEMA") != nullptr) {
    std::ofstream{WEIR_SOURCE "/schema/result.schema.json"} << declared_schema();
  }
  EXPECT_TRUE(source_file("schema/result.schema.json") == declared_schema())
      << "Run this test with WEIR_WRITE_SCHEMA=1, and commit the schema.";
}

}  // namespace
}  // namespace weir
