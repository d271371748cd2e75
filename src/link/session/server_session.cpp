#include "link/session/server_session.hpp"

#include <fmt/core.h>

#include <weir/environment.hpp>

#include "link/control/secrets.hpp"
#include "link/session/admission.hpp"
#include "link/session/coordinator.hpp"

namespace weir::link {
namespace {

void demand_proof(control::Connection& connection, const std::string& token) {
  const std::string nonce = token.empty() ? "" : control::make_secret();
  connection.send(control::Challenge{nonce});
  const auto proof = connection.expect<control::Proof>();
  if (!token.empty() && !control::proof_holds(proof.digest, token, nonce)) {
    throw MeasureError("the token is wrong");
  }
  connection.limit_messages(client_message_limit(0));
}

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
                               const ServerOptions& options, Admission& admission,
                               std::atomic<bool>& admitted) {
  const Admission::Ticket ticket(admission, server_bytes(plan));
  admitted = true;
  connection.limit_messages(client_message_limit(plan.lanes().size()));
  const std::string cookie = control::make_secret();
  const std::vector<LaneKey> keys = control::lane_keys(cookie, plan.lanes().size());
  const auto endpoint =
      find_transport(plan.transport)
          .open({plan, Side::server, channel_setups(plan, Side::server, keys, options.device.gpu),
                 connection.ends(), options.device, options.own_peer, options.data_ports});
  connection.send(control::Offer{cookie, endpoint->addresses()});
  const auto answer = connection.expect<control::Answer>(opening_time(plan));
  check_addresses(answer.addresses, keys.size());
  LaneThreads threads(plan, Side::server, keys,
                      endpoint->connect(answer.addresses,
                                        [&] {
                                          if (connection.poll()) connection.throw_out_of_turn();
                                        }),
                      options.device.gpu);

  Coordinator coordinator(connection, plan, Side::server, *endpoint, threads,
                          options.limits.seconds);
  connection.send(control::Ready{});
  await_start(connection, options.limits.seconds);
  return {coordinator.run().log, ticket.was_shared()};
}

std::string describe_plan(const Plan& plan) {
  std::string text = plan.transport;
  for (const Flow& flow : plan.flows) {
    text += fmt::format(", {} {} x {}", flow.label(), format_size(flow.size), flow.streams);
  }
  return text;
}

}  // namespace

std::string serve_client(control::Connection& connection, const ServerOptions& options,
                         Admission& admission, std::atomic<bool>& admitted) {
  try {
    demand_proof(connection, options.token);
    const control::PathEnd path_end = connection.survey_path_end();
    connection.send(
        control::Welcome{path_end, environment(path_end.interface), control::mtu_padding()});
    const Plan plan = connection.expect<control::Request>().plan;
    check_allowed(plan, options.allowed);
    check_plan(plan, options.limits);
    connection.send(serve_run(connection, plan, options, admission, admitted));
    connection.linger(control::silence_limit);
    return "served " + describe_plan(plan);
  } catch (const std::exception& error) {
    connection.send_failure(error);
    connection.linger(Seconds{0.2});
    return std::string{"dropped: "} + error.what();
  }
}

}  // namespace weir::link
