/// What rank 0 and the other ranks say through MPI. They talk to rank 0 only, itself included, so a
/// bad link between two others cannot hold up the job.
///
///     Hello ► ◄ Post      Serving ►                           once
///             ◄ Order     Ready ►     ◄ Go     Report ►       each turn, with those that connect
///             ◄ Dismissal Gone ►
#pragma once

#include <string>
#include <variant>
#include <vector>

#include <weir/value.hpp>

#include "link/session/company.hpp"

namespace weir::fleet {

/// An error, on its way to another rank.
struct Problem {
  std::string text;
  bool bad_input = false;
  WEIR_WIRE_FIELDS(text, bad_input)

  static Problem of(const std::exception& error);
  [[noreturn]] void raise() const;
};

/// One of a host's addresses.
struct Attachment {
  std::string interface;
  std::string address;
  /// "10.1.0.0/16".
  std::string network;
  bool is_loopback = false;
  /// In bits a second; 0 if it is not known.
  double speed = 0;
  WEIR_WIRE_FIELDS(interface, address, network, is_loopback, speed)
};

struct Hello {
  std::string name;
  /// Ranks of one machine share its cores, and ranks of one network stack are one host.
  std::string machine;
  std::string stack;
  /// Those that fit the options.
  std::vector<Attachment> attachments;
  /// Equal on ranks whose options ask for the same measurement.
  std::string traffic;
  std::uint64_t cores = 0;
  std::optional<Problem> problem;
  WEIR_WIRE_FIELDS(name, machine, stack, attachments, traffic, cores, problem)
};

/// The rank is to be a host of the fleet.
struct Post {
  Attachment attachment;
  std::string token;
  std::uint64_t clients = 1;
  /// Ranks on one address cannot share a fixed port.
  std::uint16_t port_offset = 0;
  WEIR_WIRE_FIELDS(attachment, token, clients, port_offset)
};

struct Serving {
  std::uint16_t port = 0;
  Fields environment;
  std::optional<Problem> problem;
  WEIR_WIRE_FIELDS(port, environment, problem)
};

/// Set up a run with this server.
struct Order {
  std::string address;
  std::uint16_t port = 0;
  link::Crowd client;
  link::Crowd server;
  WEIR_WIRE_FIELDS(address, port, client, server)
};

struct Ready {
  WEIR_WIRE_FIELDS()
};

struct Go {
  WEIR_WIRE_FIELDS()
};

/// It may come in place of Ready.
struct Report {
  /// A result document, or else why there is none.
  std::string runs;
  std::optional<Problem> problem;
  WEIR_WIRE_FIELDS(runs, problem)
};

/// Either way, now and then, so that a long wait can be told from a dead rank.
struct Alive {
  WEIR_WIRE_FIELDS()
};

struct Interrupted {
  WEIR_WIRE_FIELDS()
};

struct Dismissal {
  std::optional<Problem> problem;
  WEIR_WIRE_FIELDS(problem)
};

struct Gone {
  WEIR_WIRE_FIELDS()
};

using Message = std::variant<Hello, Post, Serving, Order, Ready, Go, Report, Alive, Interrupted,
                             Dismissal, Gone>;

std::string encode(const Message& message);
/// Throws MeasureError if another version of Weir wrote it.
Message decode(std::string_view bytes);

}  // namespace weir::fleet
