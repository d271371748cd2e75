// weir diagnose.

#include <unistd.h>

#include <fmt/format.h>

#include <weir/diagnosis.hpp>

#include "cli/delivery.hpp"
#include "cli/iperf3_hints.hpp"
#include "cli/terminal.hpp"
#include "link/arguments.hpp"
#include "link/diagnosis/kind/keys.hpp"

namespace weir::cli {
namespace {

class DiagnoseCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {
        "diagnose",
        "Find out why a path is slow, and how to repair it. It fills the path with TCP for some "
        "seconds",
        "  weir diagnose HOST --token-file token\n"
        "  weir diagnose HOST --rate 50M --token-file token\n"
        "  weir diagnose HOST --token-file token --out path.html"};
  }

  void declare(Arguments& arguments) override {
    arguments.text("HOST", "", "Where weir serve runs", options_.host);
    arguments.group("Traffic");
    arguments.parsed("--rate", "RATE", "The most to send each way, in bit/s: 50M", options_.rate,
                     link::parse_bit_rate);
    arguments.parsed("--seconds", "TIME", "The length of each load (1.5 to 4, by the round trip)",
                     options_.seconds, parse_seconds);
    arguments.text("--congestion", "NAME", "TCP's congestion control (cubic, or else reno)",
                   options_.congestion);
    link::declare_connection(arguments, options_.port, options_.token, options_.bind,
                             options_.ip_version);
    destination_.declare(arguments);
  }

  /// A hint would mislead if it named an option that only the other commands have.
  Exit refuse(const InputError& error) override {
    const std::string hinted = with_iperf3_hint(error).what();
    for (const char* option :
         {"--seconds", "--rate", "--congestion", "--bind", "--json", "--out"}) {
      if (hinted.ends_with(fmt::format(" is {} here", option))) throw InputError(hinted);
    }
    throw error;
  }

  Exit run() override {
    const Seconds longest = check_diagnosis(options_);
    const std::filesystem::path token_file = typed_value("--token-file").value_or("");
    destination_.check({&token_file, 1});
    Watch watch{.interrupt = &catch_interrupts()};
    if (isatty(STDERR_FILENO) != 0) {
      watch.on_step = [](const std::string& line) { print_error("  " + line + '\n'); };
    }
    announce(longest);
    NamedResult named{"diagnosis"};
    try {
      named.result = diagnose_link(options_, watch);
    } catch (const MeasureError& error) {
      return deliver_failure(destination_, link::diagnosis::diagnosis_kind().name, error);
    }
    add_command(named.result);
    const bool is_saved = deliver(destination_, named, [&] { return to_console(named.result); });
    return is_saved ? exit_for(named.result) : Exit::could_not_measure;
  }

 private:
  /// Into a log too: whoever shares the path may want to know why it was slow.
  void announce(Seconds longest) const {
    print_error(
        options_.rate
            ? fmt::format("This will fill the path with up to {} of TCP each way, for at "
                          "most {:g} s. Ctrl-C ends it.\n",
                          to_string(*options_.rate), longest.count())
            : fmt::format("This will fill the path with TCP for at most {:g} s. --rate caps "
                          "it, and Ctrl-C ends it.\n",
                          longest.count()));
  }

  DiagnosisOptions options_;
  Destination destination_;
};

}  // namespace

std::unique_ptr<Command> diagnose_command() { return std::make_unique<DiagnoseCommand>(); }

}  // namespace weir::cli
