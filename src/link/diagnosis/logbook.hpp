/// Makes the run of a diagnosis: its experiments as they end, and then its figures and findings.
#pragma once

#include <span>

#include "link/diagnosis/evidence.hpp"
#include "link/diagnosis/kind/keys.hpp"

namespace weir::link::diagnosis {

struct Experiment {
  Stimulus traffic = Stimulus::idle;
  std::string transport = "tcp";
  Direction direction = Direction::both;
  std::uint64_t streams = 1;

  [[nodiscard]] Fields stored() const;
};

class Logbook {
 public:
  /// `runs` are all that the experiment gave. `load` is what its one direction showed, if that is
  /// what it was.
  void add(const Experiment& experiment, std::span<const Run> runs, const LoadSeen* load = nullptr);
  void write(Run& run, const Evidence& evidence) const;

 private:
  List experiments_;
  List timeline_;
  /// The experiments are laid end to end, without the time that it took to set them up.
  double elapsed_ = 0;
};

}  // namespace weir::link::diagnosis
