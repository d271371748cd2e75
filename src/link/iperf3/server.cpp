#include "link/iperf3/server.hpp"

#include <fmt/format.h>

#include "host/tcp.hpp"
#include "link/iperf3/opening.hpp"
#include "link/iperf3/server_front.hpp"
#include "link/iperf3/test_end.hpp"
#include "link/iperf3/test_plan.hpp"
#include "link/transports/socket_transport.hpp"

namespace weir::link::iperf3 {
namespace {

/// Under the 5 s for which a Weir client that does not knock waits for the server's first word.
constexpr Seconds first_byte_time{3};
/// iperf3's own: for a client's settings, and for its end of the test to come after its time.
constexpr std::size_t max_settings_bytes = 8 << 10;
constexpr Seconds grace_time{40};
/// Clients behind one address set up their UDP streams in turn.
constexpr Seconds longest_wait_for_turn{60};

std::size_t max_results_bytes(const TestSettings& settings) {
  return 1024 + 512 * settings.lanes();
}

const ServerFront& front_of(const Service& service) {
  static const ServerFront silent;
  return service.options.iperf3_front != nullptr ? *service.options.iperf3_front : silent;
}

void refuse_over_limits(const TestSettings& settings, const Service& service) {
  const ServerLimits& limits = service.options.limits;
  const ServerFront& front = front_of(service);
  const auto refuse_if = [](bool is_over, FaultCode code, const std::string& limit) {
    if (is_over) throw TestFault(code, "the test is over this server's " + limit);
  };
  const Seconds length{settings.omit + settings.seconds};
  const std::uint64_t each =
      settings.rate > 0 || settings.udp ? settings.rate : settings.kernel_rate;
  const auto rate = static_cast<double>(each);
  refuse_if(settings.streams > limits.streams, FaultCode::streams, "--max-streams");
  refuse_if(settings.block_size > limits.size, FaultCode::block_size, "--max-size");
  refuse_if(length > limits.seconds, FaultCode::duration, "--max-seconds");
  refuse_if(front.longest_test && (settings.seconds == 0 || length > *front.longest_test),
            FaultCode::duration, "--server-max-duration");
  refuse_if(front.total_rate &&
                rate * static_cast<double>(settings.lanes()) > front.total_rate->per_second,
            FaultCode::rate, "--server-bitrate-limit");
}

Plan plan_within_limits(const TestSettings& settings, const Service& service,
                        const control::Connection& connection, Seconds longest) {
  refuse_over_limits(settings, service);
  const Path path{.client = {.mtu = connection.mtu()},
                  .server = {.mtu = connection.mtu()},
                  .ipv6 = connection.ends().peer.family() == AF_INET6,
                  .least_round_trip = connection.least_round_trip()};
  const std::optional<std::uint64_t> cpu =
      settings.server_cpu ? settings.server_cpu : front_of(service).cpu;
  Plan plan = plan_test(settings, {Side::server, longest, cpu}, path);
  try {
    for (const Flow& flow : plan.flows) {
      if (const auto cap = service.options.limits.rate) check_rate_cap(flow, *cap);
    }
  } catch (const InputError& error) {
    throw TestFault(FaultCode::rate, error.what());
  }
  return plan;
}

/// One client's test, from its settings to its results.
class ServedTest {
 public:
  ServedTest(const Visitor& visitor, const Service& service, ControlLine& line,
             Transcript& transcript, const TestSettings& settings)
      : visitor_(visitor),
        service_(service),
        line_(line),
        transcript_(transcript),
        settings_(settings),
        limits_(service.options.limits),
        planned_(settings.seconds > 0 ? std::optional{Seconds{settings.omit + settings.seconds}}
                                      : std::nullopt),
        longest_(planned_ ? *planned_ + std::min(grace_time, limits_.silence) : limits_.seconds),
        plan_(plan_within_limits(settings, service, visitor.connection, longest_)),
        ticket_(service.admission, {needed_bytes(), socket_bytes(plan_)}) {}

  /// `summary` is for the log.
  TestResults run(StreamLobby::Booking& booking, std::string& summary) {
    TestEnd end(plan_, Side::server, settings_, settings_.udp ? greet() : accept(booking), line_,
                transcript_);
    line_.send(Cue::start);
    line_.send(Cue::running);
    end.start(planned_);
    try {
      follow(end);
      line_.send(Cue::send_results);
      const TestResults peer = decode_results(
          Node{line_.read_message(max_results_bytes(settings_), grace_time)}, settings_.lanes());
      end.await_rest(peer);
      return conclude(end, &peer, summary);
    } catch (const MeasureError&) {
      conclude(end, nullptr, summary);
      throw;
    }
  }

 private:
  [[nodiscard]] std::uint64_t needed_bytes() const {
    // The output is held as text, in the results, and as they are sent.
    return LaneThreads::bytes_at_server(plan_) +
           parsed_bytes_per_byte * (max_settings_bytes + max_results_bytes(settings_)) +
           (settings_.wants_output ? 4 * most_kept_output : 0);
  }

  [[nodiscard]] const Ends& ends() const { return visitor_.connection.ends(); }

  void check_client() const {
    if (visitor_.connection.interrupted()) throw MeasureError("the server has terminated");
    line_.expect_silence();
  }

  std::vector<host::Socket> accept(StreamLobby::Booking& booking) {
    booking.await(settings_.lanes());
    line_.send(Cue::create_streams);
    // The client opens them one after another.
    const Seconds limit = control::silence_limit +
                          2 * plan_.least_round_trip * static_cast<double>(settings_.lanes());
    std::vector<host::Socket> sockets =
        await_lane([&] { return booking.take(); }, [this] { check_client(); },
                   "its streams did not come", limit);
    const std::vector<ChannelSetup> lanes = lane_setups(plan_, Side::server, settings_);
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      prepare_socket(sockets[lane], ends(), plan_, lanes[lane], settings_);
      front_of(service_).connections.apply_to_data(sockets[lane]);
    }
    return sockets;
  }

  /// A greeting bears no cookie. So only one client of a host is asked for its streams at a time.
  std::vector<host::Socket> greet() {
    if (!service_.port.takes_datagrams()) {
      throw TestFault(FaultCode::stream_listen, "another program holds the server's UDP port");
    }
    const Instant began = Clock::get().now();
    SharedPort::Turn turn(service_.port, ends().peer, [&] {
      check_client();
      if (Clock::get().seconds(Clock::get().now() - began) > longest_wait_for_turn) {
        throw ServerBusy{};
      }
    });
    line_.send(Cue::create_streams);
    std::vector<host::Socket> sockets;
    for (const ChannelSetup& lane : lane_setups(plan_, Side::server, settings_)) {
      const Greeting greeting =
          await_lane([&] { return turn.take_greeting(); }, [this] { check_client(); },
                     "no datagram reached its UDP port; open that in the firewall");
      sockets.push_back(answer(greeting, lane, turn));
    }
    return sockets;
  }

  host::Socket answer(const Greeting& greeting, const ChannelSetup& lane, SharedPort::Turn& turn) {
    host::Socket socket(ends().local.family(), SOCK_DGRAM);
    prepare_socket(socket, ends(), plan_, lane, settings_);
    share_port(socket, ends().local);
    check_reached(socket.begin_connect(greeting.source.raw(), greeting.source.raw_size()),
                  greeting.source);
    turn.pass_on_strays(socket);
    const std::string_view said{reinterpret_cast<const char*>(greeting.key.cookie.data()),
                                greeting.size};
    const std::string_view reply = said == udp_greeting ? udp_reply : old_udp_reply;
    checked(socket.send(reply.data(), reply.size()), "cannot answer a stream");
    return socket;
  }

  void follow(TestEnd& end) {
    std::optional<Cue> cue;
    while (!(cue = end.advance())) review(end);
    if (cue != Cue::end) visitor_.connection.throw_out_of_turn();
    end.close();
  }

  void review(const TestEnd& end) {
    if (visitor_.connection.interrupted()) throw MeasureError("the server has terminated");
    if (end.time() > longest_) {
      throw TestFault(FaultCode::overtime, planned_ ? "the client did not end the test in time"
                                                    : "it reached the server's --max-seconds");
    }
    if (end.stalled_for() > limits_.silence) {
      throw TestFault(FaultCode::no_data, "idle timeout for receiving data");
    }
    const Seconds overdue = planned_ ? end.time() - *planned_ : Seconds{};
    ticket_.set_silent(std::max(end.stalled_for(), overdue) > control::silence_limit);
    if (!ticket_.fits(end.threads().kernel_bytes())) {
      throw TestFault(FaultCode::set_up, "its socket buffers grew past the server's --max-memory",
                      ENOMEM);
    }
    if (limits_.rate || front_of(service_).total_rate) check_rates(end);
  }

  void check_rates(const TestEnd& end) {
    const Tallies seen = end.tallies();
    std::uint64_t received = 0;
    std::uint64_t total = 0;
    for (std::size_t lane = 0; lane < seen.size(); ++lane) {
      total += seen[lane].bytes;
      if (!end.sends(lane)) received += seen[lane].bytes;
    }
    if (is_over_rate(limits_, received, end.time())) {
      throw TestFault(FaultCode::rate, "the client sent faster than the server's --max-rate");
    }
    const ServerFront& front = front_of(service_);
    const Seconds span = end.time() - span_start_;
    if (!front.total_rate || span < front.rate_span) return;
    if (8 * static_cast<double>(total - std::exchange(bytes_before_span_, total)) >
        front.total_rate->per_second * span.count()) {
      throw TestFault(FaultCode::rate, "total required bandwidth is larger than server limit");
    }
    span_start_ += span;
  }

  TestResults conclude(TestEnd& end, const TestResults* peer, std::string& summary) {
    end.close();
    end.finish();
    TestResults own = end.results();
    own.shared = ticket_.was_shared();
    transcript_.summarise(own, peer);
    transcript_.note_sharing(*own.shared);
    own.output = transcript_.output_so_far();
    summary = describe(own);
    return own;
  }

  [[nodiscard]] std::string describe(const TestResults& own) const {
    std::vector<std::uint64_t> bytes(plan_.flows.size());
    Seconds time{};
    for (std::size_t lane = 0; lane < own.streams.size(); ++lane) {
      bytes[lane / settings_.streams] += own.streams[lane].bytes;
      time = std::max(time, own.streams[lane].time);
    }
    return "iperf3's " + describe_run(plan_, time, bytes, ticket_.was_shared());
  }

  const Visitor& visitor_;
  const Service& service_;
  ControlLine& line_;
  Transcript& transcript_;
  const TestSettings& settings_;
  const ServerLimits& limits_;
  std::optional<Seconds> planned_;
  Seconds longest_;
  Plan plan_;
  Admission::Ticket ticket_;
  Seconds span_start_{};
  std::uint64_t bytes_before_span_ = 0;
};

/// Nothing but a number can be told. Whatever has no number of its own is a failure to set up.
void tell_of(const std::exception& error, ControlLine& line) {
  if (line.connection().interrupted()) return line.send_last(Cue::server_leaves);
  if (dynamic_cast<const ServerBusy*>(&error) != nullptr ||
      dynamic_cast<const NoPlace*>(&error) != nullptr) {
    return line.send_last(Cue::busy);
  }
  if (const auto* fault = dynamic_cast<const TestFault*>(&error)) {
    return line.send_fault(fault->code, fault->error_number);
  }
  line.send_fault(FaultCode::set_up,
                  dynamic_cast<const InputError*>(&error) != nullptr ? EINVAL : 0);
}

/// One connection, which is a client's control connection unless its cookie is known.
class Visit {
 public:
  Visit(const Visitor& visitor, const Service& service, StreamLobby& lobby)
      : visitor_(visitor), service_(service), lobby_(lobby), front_(front_of(service)) {}

  std::string run() {
    std::string error;
    try {
      const std::string cookie = line_.read_bytes(cookie_size, control::silence_limit);
      if (!begins_as_client(cookie)) throw MeasureError("the peer speaks no protocol known here");
      if (lobby_.hand_over(cookie, visitor_.connection.socket(), visitor_.number)) return "";
      serve_test(cookie);
    } catch (const std::exception& failure) {
      tell_of(failure, line_);
      error = failure.what();
    }
    const bool is_bare =
        error.empty() || (front_.style.json && error == "the client has terminated");
    if (transcript_) transcript_->finish(is_bare ? error : "error - " + error);
    visitor_.connection.linger(error.empty() ? control::silence_limit : Seconds{0.2});
    if (has_begun_ && front_.on_end) front_.on_end();
    if (error.empty()) return "served " + summary_;
    return fmt::format("dropped{}{}: {}", summary_.empty() ? "" : " ", summary_, error);
  }

 private:
  void serve_test(const std::string& cookie) {
    const control::Connection& connection = visitor_.connection;
    const host::Address& client = connection.ends().peer;
    if (front_.only_ipv6 && client.family() != AF_INET6) throw MeasureError("it takes IPv6 only");
    StreamLobby::Booking booking(lobby_, cookie, client);
    connection.tune(service_.options.limits.silence);
    front_.connections.apply_to_control(connection.socket());
    line_.send(Cue::send_settings);
    const TestSettings settings =
        decode_settings(Node{line_.read_message(max_settings_bytes, control::silence_limit)});
    // The place is free again before the results go out, since the next client may come at once.
    line_.send(encode_results(run_test(booking, settings, cookie)));
    line_.send(Cue::show_results);
  }

  void begin() {
    has_begun_ = true;
    if (front_.on_begin) front_.on_begin();
  }

  TestResults run_test(StreamLobby::Booking& booking, const TestSettings& settings,
                       const std::string& cookie) {
    const control::Connection& connection = visitor_.connection;
    Transcript& transcript = transcript_.emplace(front_.style, Side::server, settings);
    std::optional<ServedTest> test;
    try {
      test.emplace(visitor_, service_, line_, transcript, settings);
    } catch (const NoPlace&) {
      transcript_.reset();  // iperf3 prints nothing of such a client.
      throw;
    } catch (const TestFault&) {
      begin();  // A test that is refused counts as one.
      throw;
    }
    visitor_.admitted = true;
    begin();
    transcript.connect(settings, connection.ends().peer.text(), connection.ends().peer.port(),
                       cookie.substr(0, cookie.find('\0')),
                       connection.socket().option(IPPROTO_TCP, TCP_MAXSEG).value_or(0));
    return test->run(booking, summary_);
  }

  const Visitor& visitor_;
  const Service& service_;
  StreamLobby& lobby_;
  const ServerFront& front_;
  ControlLine line_{visitor_.connection, "the client"};
  std::optional<Transcript> transcript_;
  bool has_begun_ = false;
  std::string summary_;
};

}  // namespace

bool is_client(const control::Connection& connection) {
  for (Seconds waited{}; waited < first_byte_time && !connection.interrupted();
       waited += tick_time) {
    if (connection.socket().wait(POLLIN, tick_time)) break;
  }
  std::array<char, 4> bytes{};
  const ssize_t size = connection.socket().receive(bytes.data(), bytes.size(), MSG_PEEK);
  return size > 0 && !control::may_be_weir({bytes.data(), static_cast<std::size_t>(size)});
}

std::string serve(const Visitor& visitor, const Service& service, StreamLobby& lobby) {
  return Visit{visitor, service, lobby}.run();
}

}  // namespace weir::link::iperf3
