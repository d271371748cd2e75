#include <fcntl.h>
#include <sys/stat.h>

#include <sstream>
#include <thread>

#include <fmt/format.h>

#include <weir/server.hpp>

#include "cli/command.hpp"
#include "cli/iperf3_hints.hpp"
#include "cli/terminal.hpp"
#include "core/descriptor.hpp"
#include "core/require.hpp"
#include "link/arguments.hpp"

namespace weir::cli {
namespace {

/// How soon an interrupt is noticed.
constexpr std::chrono::duration<int, std::milli> interrupt_check{50};

/// Stderr, which is waited for only until the server is told to stop.
class StoppableLog {
 public:
  explicit StoppableLog(const std::atomic<bool>& interrupted) : interrupted_(interrupted) {
    // A terminal, or a pipe with other writers, can block a write that poll() has allowed. It is
    // opened again, since O_NONBLOCK on stderr itself would reach every program that shares it.
    struct stat file {};
    if (fstat(STDERR_FILENO, &file) == 0 &&
        (S_ISFIFO(file.st_mode) || isatty(STDERR_FILENO) != 0)) {
      own_ = Descriptor{::open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
    }
  }

  void write(std::string_view text) const {
    pollfd room{own_ ? own_.get() : STDERR_FILENO, POLLOUT, 0};
    while (!text.empty()) {
      const bool has_room = ::poll(&room, 1, interrupted_ ? 0 : interrupt_check.count()) > 0;
      const ssize_t written = has_room ? ::write(room.fd, text.data(), text.size()) : 0;
      if (written > 0) {
        text.remove_prefix(static_cast<std::size_t>(written));
      } else if (interrupted_ || (written < 0 && errno != EAGAIN && errno != EINTR)) {
        return;
      }
    }
  }

 private:
  const std::atomic<bool>& interrupted_;
  Descriptor own_;
};

class ServeCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"serve", "Be the far end for clients, until Ctrl-C",
            "  weir serve\n"
            "  weir serve --bind 0.0.0.0 --token-file token --max-rate 1G"};
  }

  void declare(Arguments& arguments) override {
    arguments.text("--bind", "ADDRESS",
                   "Where to listen (loopback); any other address needs a token", options_.bind);
    arguments.parsed("-p,--port", "PORT",
                     fmt::format("The port, for TCP and UDP ({}); 0 picks one", default_port),
                     port_, link::parse_port);
    arguments.flag(
        "--iperf3",
        fmt::format("Serve iperf3's clients too, with no token; the port is then {}", iperf3_port),
        options_.iperf3);
    link::declare_token(arguments, options_.token);
    arguments.parsed("--data-ports", "RANGE", "Take data on these ports instead: 9400-9415",
                     options_.data_ports, parse_port_range);
    arguments.option("--allow", "rdma|dpdk|xdp|huge|cuda|multicast...", "Let clients use these too",
                     [this](const std::string& names) {
                       std::istringstream list(names);
                       for (std::string name; std::getline(list, name, ',');) {
                         options_.allowed.push_back(name);
                       }
                     });
    link::declare_device(arguments, options_.device);
    arguments.group("Limits");
    ServerLimits& limits = options_.limits;
    arguments.parsed("--max-size", "BYTES", "The largest message (16Mi)", limits.size, parse_size);
    arguments.parsed("--max-streams", "N", "Streams for a client, each way (64)", limits.streams,
                     parse_count);
    arguments.parsed("--max-connections", "N", "A client's latency --connections (30000)",
                     limits.connections, parse_count);
    arguments.parsed("--max-seconds", "TIME", "The longest run (24h)", limits.seconds,
                     parse_seconds);
    arguments.parsed("--max-clients", "N", "Clients at once (16)", limits.clients, parse_count);
    arguments.parsed("--max-memory", "BYTES",
                     "For all clients together (1Gi, or half of all there is)", limits.memory,
                     parse_size);
    arguments.parsed("--max-rate", "RATE", "Bits a second for a client, each way (no limit)",
                     limits.rate, link::parse_bit_rate);
    arguments.parsed("--max-silence", "TIME", "How long a run outlasts an outage (2min)",
                     limits.silence, parse_seconds);
  }

  Exit refuse(const InputError& error) override { throw with_iperf3_hint(error); }

  Exit run() override {
    const std::atomic<bool>& interrupted = catch_interrupts();
    const StoppableLog log(interrupted);
    options_.log = [&log](const std::string& line) { log.write(line + '\n'); };
    options_.port = port_.value_or(options_.iperf3 ? iperf3_port : default_port);
    const Server server(options_);
    print(fmt::format("listening on {} port {}\nOn the client, run:\n  {}\n", server.address(),
                      server.port(), client_command(server)));
    if (options_.iperf3) {
      print(fmt::format("or, with no token:\n  iperf3 -c {} -p {}\n", server.reachable_address(),
                        server.port()));
    }
    while (!interrupted) std::this_thread::sleep_for(interrupt_check);
    return Exit::valid;
  }

 private:
  /// A token that the user chose stays out of the output, which may go to a log.
  [[nodiscard]] std::string client_command(const Server& server) const {
    std::string command =
        fmt::format("weir throughput {} -p {}", server.reachable_address(), server.port());
    if (server.token().empty()) return command;
    if (!options_.token.empty()) return command + " --token-file FILE";
    return fmt::format("WEIR_TOKEN={} {}", server.token(), command);
  }

  ServerOptions options_;
  std::optional<std::uint16_t> port_;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace weir::cli
