#include "link/diagnosis/kind/keys.hpp"

#include "report/model/quantity.hpp"

namespace weir::link::diagnosis {

std::vector<Key::Word> direction_words() {
  return {
      {Direction::forward, "forward"}, {Direction::reverse, "reverse"}, {Direction::both, "both"}};
}

const DiagnosisKind& diagnosis_kind() {
  static const DiagnosisKind keys;
  return keys;
}

std::string_view direction_phrase(Direction direction) {
  if (direction == Direction::both) return "both ways";
  return direction == Direction::forward ? "to the server" : "from the server";
}

std::string experiment_name(Node experiment) {
  const ExperimentKeys& keys = diagnosis_kind().experiment;
  const std::optional<Direction> direction = keys.direction.in(experiment);
  if (!direction) return "idle";
  const std::string what = keys.traffic.in(experiment) == Stimulus::paced
                               ? "paced packets"
                               : report::counted(keys.streams.in(experiment).value_or(1), "stream");
  return what + ' ' + std::string{direction_phrase(*direction)};
}

}  // namespace weir::link::diagnosis
