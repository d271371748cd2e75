/// Switches a running perf on and off, over the channel of its --control option.
#pragma once

#include <string>

#include "core/descriptor.hpp"

namespace weir::micro {

class PerfSwitch {
 public:
  /// `commands` must have a reader for as long as this lives, or a write would raise SIGPIPE.
  PerfSwitch(Descriptor commands, Descriptor answers);
  /// "CONTROL,ACK": two FIFOs. Throws InputError.
  static PerfSwitch open(std::string_view fifos);

  /// Returns once perf has done it. Throws MeasureError if perf has ended or does not answer.
  void turn(bool on) const;

 private:
  Descriptor commands_;
  Descriptor answers_;
};

}  // namespace weir::micro
