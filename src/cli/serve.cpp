#include <sstream>
#include <thread>

#include <fmt/core.h>

#include <weir/server.hpp>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "link/arguments.hpp"

namespace weir::cli {
namespace {

class Serve final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"serve", "Be the far end for clients, until Ctrl-C",
            "  weir serve\n"
            "  weir serve --bind 0.0.0.0 --token-file token --data-ports 9400-9415"};
  }

  void declare(Arguments& arguments) override {
    arguments.text("--bind", "ADDRESS",
                   "Where to listen (loopback); any other address needs a token", options_.bind);
    arguments.parsed("-p,--port", "PORT",
                     fmt::format("The control port ({}); 0 picks one", default_port), options_.port,
                     link::parse_port);
    link::declare_token(arguments, options_.token);
    arguments.parsed("--data-ports", "RANGE", "Fix the data ports, for a firewall: 9400-9415",
                     options_.data_ports, parse_port_range);
    arguments.option("--allow", "rdma|dpdk|xdp|huge|cuda...", "Let clients use these too",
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
    arguments.parsed("--max-seconds", "TIME", "The longest run (24h)", limits.seconds,
                     parse_seconds);
    arguments.parsed("--max-clients", "N", "Clients at once (16)", limits.clients, parse_count);
  }

  Exit run() override {
    const std::atomic<bool>& interrupted = catch_interrupts();
    options_.log = [](const std::string& line) { print_error(line + '\n'); };
    const Server server(options_);
    print(fmt::format("listening on {} port {}\nOn the client, run:\n  {}\n", server.address(),
                      server.port(), client_command(server)));
    while (!interrupted) std::this_thread::sleep_for(std::chrono::milliseconds{50});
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
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<Serve>(); }

}  // namespace weir::cli
