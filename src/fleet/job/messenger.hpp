/// All that a fleet needs of MPI: messages between ranks, with no call that waits. Open MPI's
/// blocking calls spin, and would take a core from the measurement.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace weir::fleet {

class Messenger {
 public:
  struct RawMessage {
    std::size_t from = 0;
    std::string bytes;
  };

  virtual ~Messenger() = default;

  [[nodiscard]] virtual std::size_t rank() const = 0;
  [[nodiscard]] virtual std::size_t size() const = 0;

  /// Messages from one rank to another keep their order. They move only while both call poll().
  virtual void send(std::size_t to, std::string bytes) = 0;
  virtual std::optional<RawMessage> poll() = 0;
  /// A rank has stopped answering, so an orderly end would wait for ever.
  virtual void give_up() = 0;
};

}  // namespace weir::fleet

/// The plug-in's entry. `communicator` is a Fortran handle, or null for all ranks. The caller owns
/// the result.
extern "C" weir::fleet::Messenger* weir_messenger(const int* communicator);
