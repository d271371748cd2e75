#include "link/session/serving.hpp"

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "host/tcp.hpp"
#include "link/control/secrets.hpp"
#include "link/session/coordinator.hpp"
#include "link/session/near_device.hpp"
#include "link/session/planning.hpp"

namespace weir::link {
namespace {

/// Holds a run to what its client was admitted for, and keeps its rates for the log.
class ServerFollower final : public RunFollower {
 public:
  ServerFollower(const Plan& plan, const ServerLimits& limits, Admission::Ticket& ticket)
      : plan_(plan), limits_(limits), ticket_(ticket) {}

  void take(Side /*side*/, const Moment& moment) override {
    if (moment.part == RunPart::warmup) opening_ = moment;
    if (moment.part != RunPart::after) latest_ = moment;
  }

  std::string review(const Condition& condition) override {
    ticket_.set_silent(condition.peer_is_silent);
    if (!ticket_.fits(condition.kernel_bytes)) {
      return "its socket buffers grew past the server's --max-memory";
    }
    const Seconds time = plan_.flows.front().warmup + latest_.time;
    for (const FlowReading& flow : latest_.flows) {
      // A short request may ask for a long reply.
      const std::uint64_t replied = plan_.flows.front().pool ? flow.sent_bytes : 0;
      if (is_over_rate(limits_, std::max(flow.received_bytes, replied), time)) {
        throw MeasureError("the client sent faster than the server's --max-rate");
      }
    }
    return "";
  }

  [[nodiscard]] std::string summary() const {
    std::vector<std::uint64_t> bytes(plan_.flows.size());
    for (std::size_t index = 0; index < opening_.flows.size(); ++index) {
      const bool sends = plan_.flows[index].role == Role::reverse;
      const auto count = sends ? &FlowReading::sent_bytes : &FlowReading::received_bytes;
      bytes[index] = latest_.flows[index].*count - opening_.flows[index].*count;
    }
    return describe_run(plan_, latest_.time - opening_.time, bytes, ticket_.was_shared());
  }

 private:
  const Plan& plan_;
  const ServerLimits& limits_;
  Admission::Ticket& ticket_;
  Moment opening_;
  Moment latest_;
};

/// A client that is to start together with others sends heartbeats until they are all ready.
void await_start(control::Connection& connection, Seconds limit) {
  const Clock& clock = Clock::get();
  const Instant began = clock.now();
  std::optional<control::Message> message;
  do {
    message = connection.receive(control::silence_limit);
  } while (message && std::holds_alternative<control::Heartbeat>(*message) &&
           !connection.interrupted() && clock.seconds(clock.now() - began) < limit);
  connection.as<control::Start>(std::move(message));
}

/// The client's place, memory, threads and sockets are free again before the report goes out, so
/// the next client, who may come at once, does not find them taken.
control::FinalReport serve_run(control::Connection& connection, const Plan& plan,
                               const Service& service, std::atomic<bool>& admitted,
                               std::string& summary) {
  const ServerOptions& options = service.options;
  const TransportTraits& traits = plan.traits();
  Admission::Ticket ticket(
      service.admission,
      {server_bytes(plan), socket_bytes(plan),
       traits.frames || ((traits.is_udp() || plan.flows.front().pool) && options.data_ports)});
  admitted = true;
  connection.limit_messages(client_message_limit(plan.lanes().size()));
  const std::string cookie = control::make_secret();
  const std::vector<LaneKey> keys = control::lane_keys(cookie, plan.lanes().size());
  const auto endpoint =
      find_transport(plan.transport)
          .open({plan, Side::server, channel_setups(plan, Side::server, keys, options.device.gpu),
                 connection.ends(), options.device, options.own_peer, options.data_ports,
                 &service.port});
  connection.send(control::Offer{cookie, endpoint->addresses()});
  const auto answer = connection.expect<control::Answer>(opening_time(plan));
  check_addresses(answer.addresses, keys.size());
  const NearDevice near(plan, Side::server, *endpoint, connection.ends());
  LaneThreads threads(plan, Side::server, keys,
                      endpoint->connect(answer.addresses,
                                        [&] {
                                          if (connection.poll()) connection.throw_out_of_turn();
                                        }),
                      options.device.gpu);

  ServerFollower follower(plan, options.limits, ticket);
  Coordinator coordinator(connection, plan, Side::server, *endpoint, threads, options.limits,
                          follower);
  connection.send(control::Ready{});
  await_start(connection, options.limits.seconds);
  try {
    control::FinalReport report{coordinator.run().log, ticket.was_shared()};
    summary = follower.summary();
    return report;
  } catch (const MeasureError&) {
    summary = follower.summary();
    throw;
  }
}

void serve_client(control::Connection& connection, const Service& service,
                  std::atomic<bool>& admitted, std::string& summary) {
  const ServerOptions& options = service.options;
  connection.tune(options.limits.silence);
  connection.limit_messages(client_message_limit(0));
  const control::PathEnd path_end = connection.survey_path_end();
  const host::Address& client = connection.ends().peer;
  Fields surroundings = environment(path_end.interface);
  if (options.limits.rate) surroundings[max_rate_key] = options.limits.rate->per_second;
  connection.send(control::Welcome{path_end, std::move(surroundings), client.text(), client.port(),
                                   options.limits.silence, control::mtu_padding()});
  Plan plan = connection.expect<control::Request>().plan;
  check_allowed(plan, options.allowed);
  check_plan(plan, options.limits);
  heed_cap(plan, options.limits.rate);
  connection.send(serve_run(connection, plan, service, admitted, summary));
  connection.linger(control::silence_limit);
}

/// False unless `first` is of a connection that serves another one.
bool serve_helper(control::Connection& connection, const std::optional<control::Message>& first,
                  SharedPort& port, std::atomic<bool>& admitted) {
  if (!first) return false;
  if (const auto* join = std::get_if<control::JoinRun>(&*first)) {
    admitted = true;
    if (port.hand_over(join->cookie, connection.socket().duplicate())) return true;
    admitted = false;
    throw MeasureError("no run awaits that data connection");
  }
  if (!std::holds_alternative<control::SizeProbe>(*first)) return false;
  connection.send(*first);
  connection.linger(control::silence_limit);
  return true;
}

}  // namespace

std::string describe_run(const Plan& plan, Seconds time, std::span<const std::uint64_t> bytes,
                         bool was_shared) {
  std::string text = fmt::format("{} for {}", plan.transport, to_string(time));
  for (std::size_t index = 0; index < plan.flows.size(); ++index) {
    const Flow& flow = plan.flows[index];
    text += fmt::format(", {} {} x {}", flow.label(), format_size(flow.size), flow.streams);
    if (flow.pool) text += fmt::format(" on {} connections", format_count(flow.pool->connections));
    const bool sends = flow.role == Role::reverse;
    if (time <= Seconds{} || (!sends && flow.is_one_sided())) continue;
    text += fmt::format(" {} at {}", sends ? "sent" : "received",
                        to_string(BitRate{8 * static_cast<double>(bytes[index]) / time.count()}));
  }
  return was_shared ? text + ", overlapping another client" : text;
}

std::string serve_caller(control::Connection& connection, const Service& service,
                         std::atomic<bool>& admitted) {
  std::string summary;
  try {
    if (service.options.iperf3_front != nullptr) {
      throw MeasureError("it stands in for iperf3, and speaks only that; add --iperf3");
    }
    const std::string& token = service.options.token;
    const std::string nonce = token.empty() ? "" : control::make_secret();
    connection.send(control::Challenge{nonce});
    std::optional<control::Message> first = connection.receive(control::silence_limit);
    if (serve_helper(connection, first, service.port, admitted)) return "";
    const auto proof = connection.as<control::Proof>(std::move(first));
    if (!token.empty() && !control::proof_holds(proof.digest, token, nonce)) {
      throw MeasureError("the token is wrong");
    }
    serve_client(connection, service, admitted, summary);
    return "served " + summary;
  } catch (const std::exception& error) {
    connection.send_failure(error);
    connection.linger(Seconds{0.2});
    // It only wanted to know whether the server can be reached.
    if (!admitted && host::tcp_info_of(connection.socket()).tcpi_data_segs_in == 0) return "";
    return fmt::format("dropped{}{}: {}", summary.empty() ? "" : " ", summary, error.what());
  }
}

}  // namespace weir::link
