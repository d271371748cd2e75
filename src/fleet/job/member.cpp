#include "fleet/job/member.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <weir/environment.hpp>

#include "core/require.hpp"
#include "fleet/job/options.hpp"
#include "host/socket.hpp"
#include "link/memory/memory.hpp"

namespace weir::fleet {
namespace {

/// MPI offers nothing to sleep on, so a rank looks for letters after each nap. A nap is a share of
/// the time since the last letter: answers are prompt, and a run is disturbed 20 times a second.
constexpr Seconds shortest_nap{0.0005};
constexpr Seconds longest_nap{0.05};
constexpr double naps_in_a_wait = 16;
/// Rank 0 may be held up by its disk.
constexpr double patience_with_rank_0 = 20;

}  // namespace

Member::Member(Mailbox& mailbox, const FleetOptions& options, const Watch& watch, Seconds patience)
    : mailbox_(mailbox), options_(options), watch_(watch), patience_(patience) {}

std::optional<Mail> Member::step() {
  if (!resigned_) tell_news();
  const std::optional<Mailbox::Letter> letter = mailbox_.poll();
  if (!letter) {
    sleep();
    return std::nullopt;
  }
  Message message = decode(letter->bytes);
  if (!std::holds_alternative<Alive>(message)) last_letter_ = slept_;
  if (resigned_) return Mail{letter->from, std::move(message)};
  if (const auto* post = std::get_if<Post>(&message)) {
    send(0, take_post(*post));
  } else if (const auto* order = std::get_if<Order>(&message)) {
    take_order(*order);
  } else if (std::holds_alternative<Go>(message)) {
    awaits_go_ = false;
    if (errand_) errand_->go();
  } else {
    return Mail{letter->from, std::move(message)};
  }
  return std::nullopt;
}

std::optional<Problem> Member::follow() {
  for (Seconds heard = slept_; slept_ - heard < patience_with_rank_0 * patience_;) {
    const std::optional<Mail> mail = step();
    if (!mail) continue;
    heard = slept_;
    if (const auto* dismissal = std::get_if<Dismissal>(&mail->message)) {
      send(0, Gone{});
      return dismissal->problem;
    }
  }
  throw MeasureError("rank 0 has stopped answering");
}

Serving Member::take_post(const Post& post) {
  post_ = post;
  Serving serving{.environment = environment(post.attachment.interface)};
  if (post.attachment.address.empty()) return serving;
  try {
    const int port = options_.port.value_or(0) == 0 ? 0 : *options_.port + post.port_offset;
    require(port <= 65535, "--port leaves no port for each rank");
    ServerOptions server{
        .bind = post.attachment.address,
        .port = static_cast<std::uint16_t>(port),
        .token = post.token,
        .data_ports = options_.data_ports,
        .limits = link::widest_limits,
        .allowed = {options_.transport,
                    std::string{link::name_of(options_.server_memory.value_or(options_.memory))}},
        .device = options_.device};
    server.limits.clients = post.clients;
    serving.port = server_.emplace(std::move(server)).port();
  } catch (const std::exception& error) {
    serving.problem = Problem::of(error);
  }
  return serving;
}

void Member::take_order(const Order& order) {
  LatencyOptions pair = pair_options(options_, order.address);
  pair.port = order.port;
  pair.token = post_.token;
  if (!post_.attachment.is_loopback) pair.bind = post_.attachment.address;
  try {
    errand_.emplace(std::move(pair), options_.latency, order, event_);
  } catch (const std::exception& error) {
    send(0, Report{.problem = Problem::of(error)});
  }
  last_told_ = slept_;
}

void Member::tell_news() {
  if (watch_.interrupt != nullptr && *watch_.interrupt && !std::exchange(told_interrupt_, true)) {
    send(0, Interrupted{});
  }
  if (!errand_) return;
  if (const std::optional<Message> news = errand_->take_news()) {
    send(0, *news);
    awaits_go_ = std::holds_alternative<Ready>(*news);
    if (!awaits_go_) errand_.reset();
    last_letter_ = last_told_ = slept_;
  } else if (slept_ - last_told_ > patience_ / 5) {
    send(0, Alive{});
    last_told_ = slept_;
  }
}

void Member::sleep() {
  // How soon a rank sees Go is how closely the ranks start together.
  const Seconds longest = awaits_go_ ? 2 * shortest_nap : longest_nap;
  const Seconds nap = std::clamp((slept_ - last_letter_) / naps_in_a_wait, shortest_nap, longest);
  pollfd news{event_.get(), POLLIN, 0};
  if (host::wait_for({&news, 1}, nap)) event_.clear();
  slept_ += nap;
}

}  // namespace weir::fleet
