/// What a command is.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/arguments.hpp"

namespace weir::cli {

enum class Exit { valid = 0, invalid = 1, bad_input = 2, could_not_measure = 3 };

class Command {
 public:
  struct Help {
    std::string name;
    std::string summary;
    /// One to a line.
    std::string examples;
  };

  virtual ~Command() = default;

  [[nodiscard]] virtual Help help() const = 0;
  /// Shells complete a placeholder like "tcp|udp", and FILE, PATH, DIR, HOST and PROGRAM.
  virtual void declare(Arguments& arguments) = 0;
  virtual Exit run() = 0;

  /// For a command whose words follow another program's rules: it reads them and runs.
  virtual std::optional<Exit> run_words(std::span<const std::string> /*words*/) { return {}; }

  /// For a command that runs as many processes, which are to answer only once: whether this one
  /// prints the help, and what it does in place of run() if the arguments are wrong.
  [[nodiscard]] virtual bool speaks() const { return true; }
  virtual Exit refuse(const InputError& error) { throw error; }
};

std::unique_ptr<Command> throughput_command();
std::unique_ptr<Command> latency_command();
std::unique_ptr<Command> capacity_command();
std::unique_ptr<Command> diagnose_command();
std::unique_ptr<Command> fleet_command();
std::unique_ptr<Command> time_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> bisect_command();
std::unique_ptr<Command> pipe_command();
std::unique_ptr<Command> profile_command();
std::unique_ptr<Command> sweep_command();
std::unique_ptr<Command> serve_command();
std::unique_ptr<Command> iperf3_command();
std::unique_ptr<Command> env_command();
std::unique_ptr<Command> report_command();

}  // namespace weir::cli
