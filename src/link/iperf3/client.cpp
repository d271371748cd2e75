#include "link/iperf3/client.hpp"

#include <thread>

#include "host/tcp.hpp"
#include "link/control/secrets.hpp"
#include "link/iperf3/opening.hpp"
#include "link/iperf3/server_log.hpp"
#include "link/iperf3/test_end.hpp"
#include "link/session/client_follower.hpp"

namespace weir::link::iperf3 {
namespace {

/// A server's own output is part of its results.
constexpr std::size_t max_server_results = 64 << 20;
constexpr Seconds retry_gap{0.02};
/// Weir's server may first have to set up the UDP streams of others behind the same address.
constexpr Seconds longest_wait_for_streams{65};
/// The end of a count is looked for so often that the time is off by this share at most.
constexpr double count_precision = 0.002;
constexpr Seconds shortest_look{0.0002};
/// The last datagrams of a count may be lost, and then nothing more comes.
constexpr Seconds last_datagram_patience{1};

std::string make_cookie() {
  std::string cookie = (control::make_secret() + control::make_secret()).substr(0, cookie_size - 1);
  return cookie += '\0';
}

/// The server tells nothing of itself, unless it is this very host.
void survey(Path& path, const control::Connection& connection) {
  const Ends& ends = connection.ends();
  path.client = connection.survey_path_end();
  path.server = {.mtu = path.client.mtu};
  if (ends.peer.is_loopback() || ends.peer.same_host_as(ends.local)) path.server = path.client;
  path.ipv6 = ends.local.family() == AF_INET6;
  path.round_trip = path.least_round_trip = connection.least_round_trip();
}

class RunningTest {
 public:
  RunningTest(const ClientTest& test, const TestSettings& settings, ControlLine& line, TestEnd& end)
      : test_(test), settings_(settings), line_(line), end_(end) {}

  /// Returns once the test is over, or is to be.
  void follow() {
    while (!line_.connection().interrupted() && !is_over()) {
      const Seconds now = end_.time();
      const Seconds until = test_.length && now < *test_.length ? *test_.length
                            : settings_.is_counted()
                                ? now + std::max(now * count_precision, shortest_look)
                                : Seconds::max();
      if (end_.advance(until)) line_.connection().throw_out_of_turn();
      // A timed test that only sends ends by itself, whatever becomes of its data.
      const bool waits = !test_.length || settings_.reverse || settings_.bidirectional;
      if (waits && end_.stalled_for() > test_.patience) {
        throw MeasureError("idle timeout for receiving data");
      }
    }
    end_.close();
  }

  ServerWord exchange_results() {
    const host::Socket& control = line_.connection().socket();
    const bool drains = !settings_.reverse && (settings_.udp || settings_.is_counted());
    const Seconds closed = end_.time();
    if (drains) std::this_thread::sleep_for(test_.drain);
    const std::uint32_t repairs = host::tcp_info_of(control).tcpi_total_retrans;
    const Seconds ended = end_.time();
    line_.send(Cue::end);
    line_.expect(Cue::send_results, test_.patience);
    const bool was_repaired = host::tcp_info_of(control).tcpi_total_retrans != repairs;
    line_.send(encode_results(end_.results()));
    ServerWord word{decode_results(Node{line_.read_message(max_server_results, test_.patience)},
                                   settings_.lanes())};
    // The server's clock ran from the start's leaving to the end's arrival.
    const Seconds lag = word.results.streams.front().time - (ended - end_.opening().front().time) -
                        line_.connection().least_round_trip();
    // It had to wait behind the data, so a queue still stood after the pause.
    if (!was_repaired && lag > test_.drain / 2) word.queue_time = ended - closed + lag;
    // Otherwise the pause was no part of the time in which the server received.
    for (std::size_t lane = 0; lane < settings_.streams && drains; ++lane) {
      Seconds& time = word.results.streams[lane].time;
      if (word.queue_time == Seconds{} && time > ended - closed) time -= ended - closed;
    }
    line_.expect(Cue::show_results, test_.patience);
    return word;
  }

 private:
  [[nodiscard]] bool is_over() const {
    const bool has_sent = end_.threads().drivers_finished();
    if (test_.length) {
      return end_.time() >= *test_.length &&
             (has_sent || !test_.lets_senders_finish || !settings_.udp);
    }
    if (!settings_.is_counted() || !has_sent || end_.time() < Seconds{settings_.omit}) return false;
    const Tallies seen = end_.tallies();
    std::uint64_t bytes = 0;
    for (std::size_t lane = 0; lane < seen.size(); ++lane) {
      const StreamTally& one = seen[lane];
      if (one.tcp && one.tcp->acknowledged < one.bytes) return false;
      if (!end_.sends(lane)) bytes += one.bytes + one.lost * settings_.block_size;
    }
    if (!settings_.reverse && !settings_.bidirectional) return true;
    if (settings_.udp && bytes > 0 && end_.stalled_for() > last_datagram_patience) return true;
    return settings_.bytes > 0 ? bytes >= settings_.bytes
                               : bytes / settings_.block_size >= settings_.blocks;
  }

  const ClientTest& test_;
  const TestSettings& settings_;
  ControlLine& line_;
  TestEnd& end_;
};

void await_start(ControlLine& line, const TestSettings& settings) {
  if (settings.udp && !line.connection().socket().wait(POLLIN, setup_timeout) &&
      !line.connection().interrupted()) {
    throw MeasureError(std::string{no_udp_answer});
  }
  line.expect(Cue::start, control::silence_limit);
  line.expect(Cue::running, control::silence_limit);
}

/// Gives the server's word, unless the test broke off.
std::optional<ServerWord> see_through(const ClientTest& test, const TestSettings& settings,
                                      ControlLine& line, TestEnd& end, Record& record) {
  RunningTest running(test, settings, line, end);
  try {
    line.outlast_interrupts();
    running.follow();
    if (line.connection().interrupted()) record.stop_reason = "it was interrupted";
    if (test.abandons && !record.stop_reason.empty()) throw MeasureError(record.stop_reason);
    ServerWord word = running.exchange_results();
    end.await_rest(word.results);
    return word;
  } catch (const MeasureError& error) {
    line.send_last(Cue::client_leaves);
    record.stop_reason = error.what();
    end.close();
    return std::nullopt;
  }
}

void conduct(const ClientTest& test, const Watch& watch, ControlLine& line,
             const TestSettings& settings, std::string_view cookie, Transcript& transcript,
             Record& record) {
  const std::string_view opening = settings.udp ? udp_greeting : cookie;
  TestEnd end(record.plan, Side::client, settings,
              dial_streams(test.route, line, record.plan, settings, opening), line, transcript);
  ClientFollower follower(record, watch, test.patience, line.connection().ends());
  ServerLog server(record, settings, follower);
  end.on_moment = [&](const Moment& moment, const Tallies& seen) {
    follower.take(Side::client, moment);
    server.follow(moment, seen);
  };
  end.send_opening(settings.lanes() - 1, opening);
  await_start(line, settings);
  end.start(test.length);

  const std::optional<ServerWord> word = see_through(test, settings, line, end, record);
  record.client = end.finish();
  const TestResults own = end.results();
  server.complete(own, word);
  follower.finish();
  transcript.summarise(own, word ? &word->results : nullptr);
  if (word) line.send_last(Cue::done);
}

void try_test(const ClientTest& test, const Watch& watch, Transcript& transcript, Record& record,
              bool& is_admitted) {
  control::Connection connection = dial_server(test.route, watch.interrupt);
  ControlLine line(connection, "the server");
  connection.tune(test.patience);
  test.route.connections.apply_to_control(connection.socket());
  const std::string cookie = make_cookie();
  line.send_bytes(cookie);
  const int mss = connection.socket().option(IPPROTO_TCP, TCP_MAXSEG).value_or(0);
  line.expect(Cue::send_settings, std::max(control::silence_limit, test.route.connect_timeout));
  survey(record.path, connection);
  const TestSettings settings = test.prepare(record, mss);
  line.send(encode_settings(settings));
  line.expect(Cue::create_streams, longest_wait_for_streams);
  is_admitted = true;
  transcript.connect(settings, test.host, test.route.port, cookie.substr(0, cookie_size - 1), mss);
  try {
    conduct(test, watch, line, settings, cookie, transcript, record);
  } catch (const std::exception&) {
    line.send_last(Cue::client_leaves);
    throw;
  }
  // The server is ready for the next test once it has closed.
  if (!record.lost_server) connection.linger(Seconds{1});
}

}  // namespace

void run_test(const ClientTest& test, const Watch& watch, Transcript& transcript, Record& record) {
  const Clock& clock = Clock::get();
  const Instant last_try = clock.now() + clock.ticks(test.retry_time);
  for (bool is_admitted = false;; std::this_thread::sleep_for(retry_gap)) {
    try {
      return try_test(test, watch, transcript, record, is_admitted);
    } catch (const LineClosed&) {
      if (is_admitted || clock.now() >= last_try) throw;
    } catch (const ServerBusy&) {
      if (is_admitted || clock.now() >= last_try) throw;
    }
  }
}

}  // namespace weir::link::iperf3
