/// How a command declares its arguments. The argument library's header, which takes many seconds to
/// compile, stays behind this one.
#pragma once

#include <functional>
#include <memory>
#include <string>

namespace CLI {
class App;
}

namespace weir::cli {

enum class Exit { valid = 0, invalid = 1, bad_input = 2, could_not_measure = 3 };

class Arguments {
 public:
  /// May throw InputError; the option's name is put before the message.
  using Setter = std::function<void(const std::string&)>;

  explicit Arguments(CLI::App& app) : app_(&app) {}

  /// The help heading of the options that follow.
  void group(std::string heading) { group_ = std::move(heading); }
  /// `names` is like "-s,--size", or a bare word for a positional argument.
  void option(const std::string& names, const std::string& placeholder, const std::string& help,
              Setter set);
  void flag(const std::string& names, const std::string& help, std::function<void()> set);
  void flag(const std::string& names, const std::string& help, bool& target);
  /// Refuses the two together.
  void exclusive(const std::string& one, const std::string& other);

  /// Options whose text goes into `target` as it is, or through `parse`.
  void text(const std::string& names, const std::string& placeholder, const std::string& help,
            std::string& target);
  template <class Target, class Parse>
  void parsed(const std::string& names, const std::string& placeholder, const std::string& help,
              Target& target, Parse parse) {
    option(names, placeholder, help,
           [&target, parse](const std::string& typed) { target = parse(typed); });
  }

 private:
  CLI::App* app_;
  std::string group_ = "Options";
};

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
  virtual void declare(Arguments& arguments) = 0;
  virtual Exit run() = 0;
};

std::unique_ptr<Command> throughput_command();
std::unique_ptr<Command> latency_command();
std::unique_ptr<Command> capacity_command();
std::unique_ptr<Command> serve_command();
std::unique_ptr<Command> env_command();

}  // namespace weir::cli
