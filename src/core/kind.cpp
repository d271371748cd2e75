#include "core/kind.hpp"

#include <algorithm>
#include <array>

namespace weir {

Unit unit_of(std::string_view key) {
  static constexpr std::array<std::pair<std::string_view, Unit>, 6> endings{
      {{"_bits_per_second", Unit::bit_rate},
       {"_packets_per_second", Unit::packet_rate},
       {"_ns", Unit::nanoseconds},
       {"_seconds", Unit::seconds},
       {"_percent", Unit::percent},
       {"_packets", Unit::count}}};
  for (const auto& [ending, unit] : endings) {
    if (key.ends_with(ending) || key == ending.substr(1)) return unit;
  }
  return Unit::plain;
}

Key::Key(std::string key_name, Type key_type, Traits key_traits)
    : name(std::move(key_name)), type(key_type), traits(std::move(key_traits)) {}

Key::~Key() = default;

std::string_view Key::word_of(int value) const {
  const auto found = std::ranges::find(traits.words, value, &Word::value);
  if (found == traits.words.end()) throw std::logic_error("a value of " + name + " has no word");
  return found->text;
}

std::optional<int> Key::value_of(std::string_view word) const {
  const auto found = std::ranges::find(traits.words, word, &Word::text);
  return found != traits.words.end() ? std::optional{found->value} : std::nullopt;
}

MetricKey::MetricKey(MetricSet& set, std::string key_name, Traits key_traits,
                     std::optional<Unit> typed_unit)
    : name(std::move(key_name)), unit(unit_of(name)), traits(key_traits) {
  if (typed_unit && unit != typed_unit) throw std::logic_error(name + " does not end in its unit");
  set.add(*this);
}

void MetricKey::set_absent(Metrics& metrics, std::string_view reason) const {
  metrics.set_absent(name, std::string{reason});
}

Kind::Kind(std::string_view kind_name) : name(kind_name) {}

Kind::~Kind() = default;

const SharedDetails& shared_details() {
  static const SharedDetails keys;
  return keys;
}

}  // namespace weir
