// The one list of the kinds of run.

#include <algorithm>
#include <array>

#include "compare/kind/keys.hpp"
#include "fleet/kind/keys.hpp"
#include "link/kind/keys.hpp"
#include "micro/kind/keys.hpp"
#include "pipeline/kind/keys.hpp"
#include "report/kinds.hpp"
#include "report/views/views.hpp"

namespace weir::report {

std::span<const KnownKind> known_kinds() {
  static const std::array kinds{
      KnownKind{compare::comparison_kind(), view_comparison},
      KnownKind{link::throughput_kind(), view_throughput},
      KnownKind{link::capacity_kind(), view_capacity},
      KnownKind{link::latency_kind(), view_latency},
      KnownKind{micro::micro_kind(), view_micro},
      KnownKind{pipeline::pipeline_kind(), view_pipeline},
      KnownKind{fleet::fleet_kind()},
  };
  return kinds;
}

const KnownKind* find_kind(std::string_view name) {
  const std::span<const KnownKind> kinds = known_kinds();
  const auto found =
      std::ranges::find(kinds, name, [](const auto& kind) { return kind.keys.name; });
  return found != kinds.end() ? &*found : nullptr;
}

}  // namespace weir::report
