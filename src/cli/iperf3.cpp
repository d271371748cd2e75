// weir iperf3, which is also what the command is when it is called by that name.

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "link/iperf3/flags.hpp"
#include "link/iperf3/program.hpp"

namespace weir::cli {
namespace {

class Iperf3Command final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"iperf3",
            "Stand in for iperf3. It has iperf3's flags, output, protocol and exit statuses, and "
            "does the same when it is called through a link named iperf3",
            "  weir iperf3 -c HOST -t 5 -J\n"
            "  weir iperf3 -c HOST -u -b 100M -R\n"
            "  weir iperf3 -s"};
  }

  void declare(Arguments& arguments) override {
    link::iperf3::declare_flags(arguments, described_);
  }

  std::optional<Exit> run_words(std::span<const std::string> words) override {
    return static_cast<Exit>(link::iperf3::run_program(words, catch_interrupts()));
  }

  Exit run() override { return run_words({}).value_or(Exit::valid); }

 private:
  /// Only for the help, the manual and completion.
  link::iperf3::Invocation described_;
};

}  // namespace

std::unique_ptr<Command> iperf3_command() { return std::make_unique<Iperf3Command>(); }

}  // namespace weir::cli
