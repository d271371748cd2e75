/// The bytes that pass through a pipe. It is pure.
///
/// The kernel counts only all that a process reads and writes, in any file, and nothing of what it
/// splices. So the writer's and the reader's counts are each a bound, and the lesser stands if the
/// two agree, or if its stage has no other file open.
#pragma once

#include <algorithm>
#include <cstdint>

#include "host/proc.hpp"

namespace weir::pipeline::shell {

class ByteCount {
 public:
  struct Count {
    std::uint64_t bytes = 0;
    /// As far as was seen, the stage used no other file in this direction.
    bool is_sole = false;
    bool has_ended = false;
  };

  void add(const Count& written, const Count& read, const host::PipeLevel& level);

  /// Taken from the pipe so far. Whether it can be trusted may change.
  [[nodiscard]] std::uint64_t bytes() const { return std::min(written_, read_); }
  [[nodiscard]] bool is_trusted() const { return is_plausible_ && !misses_much_; }

 private:
  std::uint64_t written_ = 0;
  std::uint64_t read_ = 0;
  double fill_ = 0;
  bool writer_has_ended_ = false;
  /// The samples at which the count had grown.
  int steps_ = 0;
  bool is_plausible_ = false;
  bool misses_much_ = false;
};

}  // namespace weir::pipeline::shell
