#include "link/iperf3/control_line.hpp"

#include <array>
#include <cstring>

#include <fmt/format.h>

#include "report/json.hpp"

namespace weir::link::iperf3 {
namespace {

/// How long results are awaited after an interrupt.
constexpr Seconds last_moment{2};

std::string big_endian(std::uint32_t number) {
  number = htonl(number);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

}  // namespace

void ControlLine::send_bytes(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = connection_.socket().send(bytes.data(), bytes.size());
    if (sent >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(sent));
    } else if (!host::would_block()) {
      const std::string problem = describe_errno("lost the connection to " + peer_);
      poll();  // It may have said why.
      throw LineClosed(problem);
    } else if (!connection_.socket().wait(POLLOUT, control::silence_limit)) {
      connection_.throw_silent();
    }
  }
}

void ControlLine::send(Cue cue) { send_bytes(std::string(1, static_cast<char>(cue))); }

void ControlLine::send(const Fields& message) {
  const std::string text = json::write(message);
  send_bytes(big_endian(static_cast<std::uint32_t>(text.size())) + text);
}

void ControlLine::send_last(Cue cue) noexcept {
  ::send(connection_.socket().get(), &cue, sizeof cue, MSG_NOSIGNAL);
}

void ControlLine::send_fault(FaultCode code, int error_number) noexcept {
  const std::string bytes = static_cast<char>(Cue::fault) +
                            big_endian(static_cast<std::uint32_t>(code)) +
                            big_endian(static_cast<std::uint32_t>(error_number));
  ::send(connection_.socket().get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

void ControlLine::read_some(std::string& bytes, std::size_t size) {
  std::array<char, 16384> piece;
  const ssize_t count =
      connection_.socket().receive(piece.data(), std::min(piece.size(), size - bytes.size()), 0);
  if (count < 0 && host::would_block()) return;
  if (count < 0) throw LineClosed(describe_errno("lost the connection to " + peer_));
  if (count == 0) throw LineClosed(peer_ + " has unexpectedly closed the connection");
  bytes.append(piece.data(), static_cast<std::size_t>(count));
}

std::string ControlLine::read_bytes(std::size_t size, Seconds limit) {
  const Clock& clock = Clock::get();
  const Instant began = clock.now();
  std::string bytes;
  for (bool was_interrupted = false; bytes.size() < size;) {
    const Seconds waited = clock.seconds(clock.now() - began);
    read_some(bytes, size);
    if (bytes.size() == size) break;
    if (connection_.interrupted() && !std::exchange(was_interrupted, true)) {
      if (!outlasts_interrupts_) throw MeasureError("interrupted before anything was measured");
      limit = std::min(limit, waited + last_moment);
    }
    if (waited >= limit) connection_.throw_silent(limit);
    connection_.socket().wait(POLLIN, tick_time / 2);
  }
  return bytes;
}

std::uint32_t ControlLine::read_number(Seconds limit) {
  std::uint32_t number = 0;
  std::memcpy(&number, read_bytes(sizeof number, limit).data(), sizeof number);
  return ntohl(number);
}

Value ControlLine::read_message(std::size_t max_bytes, Seconds limit) {
  const std::uint32_t size = read_number(limit);
  if (size > max_bytes) {
    throw MeasureError(
        fmt::format("{} began a message of {} bytes; the limit is {}", peer_, size, max_bytes));
  }
  return parse_message(read_bytes(size, limit));
}

Cue ControlLine::checked_cue(char byte) {
  const auto cue = static_cast<Cue>(byte);
  if (cue == Cue::busy) throw ServerBusy{};
  if (cue == Cue::server_leaves || cue == Cue::client_leaves) {
    throw MeasureError(peer_ + " has terminated");
  }
  if (cue == Cue::fault) {
    const auto code = static_cast<std::int32_t>(read_number(control::silence_limit));
    throw MeasureError(
        describe_fault(code, static_cast<std::int32_t>(read_number(control::silence_limit))));
  }
  if (control::may_be_weir({&byte, 1})) {
    throw MeasureError(peer_ +
                       " speaks Weir's protocol; start it as weir serve --iperf3, or "
                       "measure with weir throughput, without --iperf3");
  }
  return cue;
}

std::optional<Cue> ControlLine::poll() {
  std::string byte;
  read_some(byte, 1);
  return byte.empty() ? std::nullopt : std::optional{checked_cue(byte.front())};
}

void ControlLine::expect_silence() {
  if (poll()) connection_.throw_out_of_turn();
}

void ControlLine::expect(Cue cue, Seconds limit) {
  if (checked_cue(read_bytes(1, limit).front()) == cue) return;
  if (cue != Cue::send_settings) connection_.throw_out_of_turn();
  throw MeasureError(peer_ + " does not speak iperf3's protocol");
}

}  // namespace weir::link::iperf3
