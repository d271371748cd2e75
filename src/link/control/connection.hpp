/// The control connection: whole messages, each within a time limit.
#pragma once

#include <atomic>

#include "host/socket.hpp"
#include "link/control/codec.hpp"
#include "link/transports/transport.hpp"

namespace weir::link::control {

/// An end that gives no sign of life for this long is taken for gone while a run is being set up,
/// and for silent once it has started.
inline constexpr Seconds silence_limit{5};

/// A Failure from the other end is thrown, as InputError or MeasureError; a lost connection or a
/// broken message as MeasureError.
class Connection {
 public:
  /// `peer` names the other end in errors. While `interrupt` is true, nothing waits.
  Connection(host::Socket socket, std::string peer, const std::atomic<bool>* interrupt);

  [[nodiscard]] const host::Socket& socket() const { return socket_; }
  [[nodiscard]] const Ends& ends() const { return ends_; }
  /// For a connection that will carry no data: it answers promptly, and outlasts an outage of
  /// `patience`.
  void tune(Seconds patience) const;
  /// The least so far, as TCP has measured it.
  [[nodiscard]] Seconds least_round_trip() const;
  /// Whether so much is waiting to be acknowledged that more might not fit.
  [[nodiscard]] bool is_congested() const;
  /// The least that the route, ICMP and the MSS have told of so far.
  [[nodiscard]] std::uint64_t mtu() const;
  /// What this end can find out about its own side of the path.
  [[nodiscard]] PathEnd survey_path_end() const;
  [[nodiscard]] bool interrupted() const { return interrupt_ != nullptr && *interrupt_; }
  /// At first it is max_stranger_bytes.
  void limit_messages(std::size_t body_bytes) { decoder_.set_limit(body_bytes); }
  /// For a peer in this process: to the user there is no server, so its failures are not quoted.
  void adopt_failures() { quotes_failures_ = false; }

  void send(const Message& message) { send_bytes(encode(message)); }
  /// Does not wait.
  std::optional<Message> poll();
  /// Nothing if `timeout` passes first.
  std::optional<Message> receive(Seconds timeout);

  /// The server's first message. One that stays silent gets a knock().
  Challenge await_challenge();

  /// The next message, which must be a T and come in time.
  template <class T>
  T expect(Seconds limit = silence_limit) {
    return as<T>(receive(limit));
  }
  template <class T>
  T as(std::optional<Message> message) const {
    if (!message) throw_silent();
    if (!std::holds_alternative<T>(*message)) throw_out_of_turn();
    return std::get<T>(std::move(*message));
  }
  [[noreturn]] void throw_silent(Seconds silence = silence_limit) const;
  [[noreturn]] void throw_out_of_turn() const;

  /// Tells the other end, if it is still there.
  void send_failure(const std::exception& error) noexcept;
  /// Waits briefly for the other end to close. Closing first, with input unread, would reset the
  /// connection, and could lose the last message.
  void linger(Seconds timeout) noexcept;

 private:
  void send_bytes(std::string_view bytes);

  host::Socket socket_;
  Ends ends_;
  std::string peer_;
  const std::atomic<bool>* interrupt_;
  bool quotes_failures_ = true;
  Decoder decoder_;
};

}  // namespace weir::link::control
