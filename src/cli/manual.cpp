#include "cli/outline.hpp"

#include <algorithm>
#include <ctime>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/environment.hpp>

#include "core/text.hpp"
#include "core/time_text.hpp"
#include "host/variable.hpp"
#include "micro/session/flags.hpp"
#include "report/text_layout.hpp"

namespace weir::cli {
namespace {

constexpr std::string_view description = R"(.SH DESCRIPTION
Weir measures functions, network links and pipelines.
Each measurement ends as a run in a result document, which any report can show.
A run is valid, invalid (it finished, but its figure would mislead) or failed,
and its notes say why.
.PP
With no \fIHOST\fR, a link is measured against a peer that Weir starts on
loopback.
With one, \fBweir serve\fR must be running there.
.PP
In sizes, counts and rates, k, M and G are powers of 1000, and Ki, Mi and Gi of
1024.
A time is in seconds, or has a unit, as in 200ms.
A value in parentheses is the default.
.SH OPTIONS
.TP
\fB\-h\fR, \fB\-\-help\fR
List the commands or, after a command, its options and examples.
\fBweir help\fR \fICOMMAND\fR does the same.
.TP
\fB\-\-version\fR
Print the version.
)";

constexpr std::string_view suites = R"(.SH BENCHMARK PROGRAMS
A program whose benchmarks run on Weir's library takes these flags.
Each has an environment variable too, such as \fBBENCHMARK_FILTER\fR or
\fBWEIR_IN_PROCESS\fR.
Those that are not Google Benchmark's may be written like \fB\-\-weir_in_process\fR,
and must be in a Google Benchmark suite that has a main() of its own.
)";

constexpr std::string_view ending = R"(.SH ENVIRONMENT
.TP
.B WEIR_TOKEN
The token that a server asks of its clients, if there is
no \fB\-\-token\-file\fR.
.TP
.B WEIR_CLOCK
If it is \fBmonotonic\fR, Weir reads CLOCK_MONOTONIC_RAW and not the processor's
counter.
.TP
.B NO_COLOR
If it is not empty, benchmark programs print no colour.
The command never does.
.TP
.B TERM
If it is \fBdumb\fR or not set, there is no colour and no progress bar.
.SH FILES
.TP
.I ./weir\-results/
Where a sweep's results go, without \fB\-\-dir\fR.
.TP
.I share/doc/weir/
The whole manual, under the prefix that Weir is installed in.
Begin with \fIREADME.md\fR.
.TP
.I share/weir/
The built-in plans, and the JSON Schema of a result document.
.SH EXIT STATUS
.TP
.B 0
Every run is valid.
.TP
.B 1
A regression, a broken limit, an unhealthy fleet or an invalid run.
.TP
.B 2
Bad arguments or input.
.TP
.B 3
Weir could not measure.
.PP
\fBweir pipe\fR returns the pipeline's own status.
.SH SEE ALSO
.BR mpirun (1),
.BR perf\-stat (1),
.BR tc (8)
)";

/// So that it prints as it is, and can be pasted into a shell.
std::string escaped(std::string_view text) {
  std::string roff = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    roff += letter == '\\'   ? "\\e"
            : letter == '-'  ? "\\-"
            : letter == '\'' ? "\\(aq"
            : letter == '`'  ? "\\(ga"
            : letter == '^'  ? "\\(ha"
            : letter == '~'  ? "\\(ti"
                             : std::string(1, letter);
  }
  return roff;
}

std::string bold(std::string_view text) { return "\\fB" + escaped(text) + "\\fR"; }
std::string italic(std::string_view text) { return "\\fI" + escaped(text) + "\\fR"; }

std::string prose(std::string_view text) {
  std::string roff;
  for (const std::string& line : report::wrapped(text, 64)) roff += escaped(line) + '\n';
  return roff;
}

std::string entry(const DeclaredOption& option) {
  std::string head;
  for (const std::string& name : option.names) {
    head += (head.empty() ? "" : ", ") + (option.is_positional() ? italic(name) : bold(name));
  }
  if (!option.placeholder.empty() && !option.is_positional()) {
    head += ' ' + italic(option.placeholder);
  }
  std::string help = option.help + '.';
  if (!option.excludes.empty()) {
    help += fmt::format(" Not with {}.", fmt::join(option.excludes, " or "));
  }
  return fmt::format(".TP\n{}{}\n{}", head, option.repeats ? "..." : "", prose(help));
}

std::string synopsis(const Outline& command) {
  std::string line = bold("weir " + command.help.name) + " [" + italic("OPTION") + "]...";
  for (const DeclaredOption& option : command.options()) {
    if (!option.is_positional()) continue;
    line += fmt::format(" [{}]{}", italic(option.names.front()), option.repeats ? "..." : "");
  }
  return line + '\n';
}

/// In the order of --help: by group, and the groups as they first appear.
std::string entries(const std::vector<DeclaredOption>& options) {
  std::vector<std::string> groups;
  for (const DeclaredOption& option : options) {
    if (std::ranges::count(groups, option.group) == 0) groups.push_back(option.group);
  }
  std::string roff;
  for (const std::string& group : groups) {
    if (!group.empty()) roff += ".PP\n" + escaped(group) + ":\n";
    for (const DeclaredOption& option : options) {
      if (option.group == group) roff += entry(option);
    }
  }
  return roff;
}

/// The link commands share dozens of options, which stand once, under the `first`.
std::string section(const Outline& command, const Outline& first) {
  std::string roff = ".SS weir " + command.help.name + '\n' + prose(command.help.summary + '.');
  std::vector<DeclaredOption> own = command.options();
  const auto has_namesake = [&](const DeclaredOption& option) {
    return std::ranges::count(command.options(), option.names, &DeclaredOption::names) > 0;
  };
  if (&command != &first && std::ranges::all_of(first.options(), has_namesake)) {
    std::erase_if(own, [&](const DeclaredOption& one) {
      return std::ranges::count(first.options(), entry(one), entry) > 0;
    });
    roff += ".PP\nIt takes the arguments of " + bold("weir " + first.help.name) + ", and these.\n";
  }
  roff += entries(own) + ".PP\nExamples:\n.PP\n.RS 2\n.nf\n";
  for (const std::string_view line : split(command.help.examples, "\n")) {
    roff += escaped(trimmed(line)) + '\n';
  }
  return roff + ".fi\n.RE\n";
}

std::string date() {
  const std::time_t time =
      parse_number<std::time_t>(host::variable("SOURCE_DATE_EPOCH")).value_or(std::time(nullptr));
  return time_text("%F", Zone::utc, time);
}

}  // namespace

std::string manual_page(std::span<const Outline> commands) {
  std::string roff = fmt::format(
      ".TH WEIR 1 {} \"Weir {}\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\nweir \\- {}\n"
      ".SH SYNOPSIS\n.nf\n",
      date(), version(), purpose);
  for (const Outline& command : commands) roff += synopsis(command);
  roff.append(".fi\n").append(description).append(".SH COMMANDS\n");
  for (const Outline& command : commands) roff += section(command, commands.front());
  roff += suites;
  micro::Options unused;
  return roff.append(entries(micro::suite_flags(unused).options())).append(ending);
}

}  // namespace weir::cli
