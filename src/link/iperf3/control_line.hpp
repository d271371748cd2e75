/// iperf3's control connection: cues and JSON, each within a time limit.
#pragma once

#include "link/control/connection.hpp"
#include "link/iperf3/wire.hpp"

namespace weir::link::iperf3 {

/// The server is serving others. In iperf3's words, which scripts look for.
class ServerBusy : public MeasureError {
 public:
  ServerBusy() : MeasureError("the server is busy running a test. try again later") {}
};

/// The connection ended with no word of why.
class LineClosed : public MeasureError {
 public:
  using MeasureError::MeasureError;
};

/// Everything throws MeasureError if the connection is lost, or the peer has refused or left.
class ControlLine {
 public:
  /// `peer` names the other end in errors.
  ControlLine(control::Connection& connection, std::string peer)
      : connection_(connection), peer_(std::move(peer)) {}

  [[nodiscard]] const control::Connection& connection() const { return connection_; }
  /// From now on an interrupt leaves a moment for the results.
  void outlast_interrupts() { outlasts_interrupts_ = true; }

  void send_bytes(std::string_view bytes);
  void send(Cue cue);
  void send(const Fields& message);
  /// Tells the peer, if it is still there.
  void send_last(Cue cue) noexcept;
  void send_fault(FaultCode code, int error_number) noexcept;

  /// Does not wait.
  std::optional<Cue> poll();
  /// Throws if the peer has said anything.
  void expect_silence();
  void expect(Cue cue, Seconds limit);
  std::string read_bytes(std::size_t size, Seconds limit);
  Value read_message(std::size_t max_bytes, Seconds limit);

 private:
  std::uint32_t read_number(Seconds limit);
  /// Appends what has come, up to a length of `size`.
  void read_some(std::string& bytes, std::size_t size);
  Cue checked_cue(char byte);

  control::Connection& connection_;
  std::string peer_;
  bool outlasts_interrupts_ = false;
};

}  // namespace weir::link::iperf3
