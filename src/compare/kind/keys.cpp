#include "compare/kind/keys.hpp"

namespace weir::compare {

std::string side_key(std::size_t side, std::string_view basis) {
  return std::string{side_names.at(side)}.append("_").append(basis);
}

const ComparisonKind& comparison_kind() {
  static const ComparisonKind keys;
  return keys;
}

}  // namespace weir::compare
