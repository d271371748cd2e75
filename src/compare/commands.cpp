#include "compare/source.hpp"

#include <wordexp.h>

#include <fmt/core.h>

#include "core/require.hpp"
#include "core/text.hpp"
#include "host/process.hpp"
#include "host/process_ending.hpp"

namespace weir::compare {
namespace {

constexpr std::string_view wall_time = "wall time";
constexpr std::string_view cpu_time = "CPU time";
constexpr std::string_view peak_memory = "peak memory";
/// A shell's statuses for what it cannot run or find, and for a command that a signal ended.
constexpr int cannot_run = 126;
constexpr int not_found = 127;
constexpr int signal_base = 128;
constexpr int standard_signals = 32;
/// A very short command can end before it has become an orphan.
constexpr int most_tries_for_peak = 10;

/// A shell's start would blur a short command, so it is used only for a line that needs one. That
/// gives nothing here.
std::optional<std::vector<std::string>> plain_words(const std::string& line) {
  // A shell expands these anew in each run.
  if (line.find_first_of("$`#*?[") != std::string::npos) return std::nullopt;
  wordexp_t expansion{};
  if (wordexp(line.c_str(), &expansion, WRDE_NOCMD) != 0) return std::nullopt;
  std::vector<std::string> words(expansion.we_wordv, expansion.we_wordv + expansion.we_wordc);
  wordfree(&expansion);
  // Otherwise it is a built-in, an assignment, or a mistake that the shell will name.
  if (words.empty() || host::find_program(words.front()).empty()) return std::nullopt;
  return words;
}

/// The peak of a command that needs less than its launcher, whose own peak the kernel hands down
/// across exec. It runs once more, forked from a shell, which holds next to nothing, and as an
/// orphan, so that it is accounted apart. 0 if that fails.
std::int64_t small_peak(host::ProcessOptions process, Seconds usual) {
  constexpr const char* as_orphan = R"(("$@" 9>&1 >/dev/null &) | read -r _)";
  process.arguments.insert(process.arguments.begin(), {"/bin/sh", "-c", as_orphan, "sh"});
  // This run also waits for whatever the command leaves in the background.
  process.timeout = 10 * usual + Seconds{2};
  std::int64_t peak = 0;
  for (int tries = 0; tries < most_tries_for_peak && peak == 0; ++tries) {
    const host::ProcessResult ended = host::run_process(process);
    if (ended.ending != host::Ending::exited) break;
    peak = ended.usage.orphans_peak_bytes;
  }
  return peak;
}

class CommandSource final : public PairSource {
 public:
  CommandSource(const Both<std::string>& lines, const CompareOptions& options) {
    const std::array words{plain_words(lines[0]), plain_words(lines[1])};
    uses_shell_ = !words[0] || !words[1];
    for (std::size_t side = 0; side < 2; ++side) {
      const std::string& line = lines.at(side);
      require(!trimmed(line).empty(), fmt::format("the {} command is empty", side_names.at(side)));
      processes_.at(side) = {.arguments = uses_shell_
                                              ? std::vector<std::string>{"/bin/sh", "-c", line}
                                              : *words.at(side),
                             .discard_output = true,
                             .timeout = options.timeout,
                             .interrupt = options.interrupt};
    }
  }

  Listing list() override {
    const std::vector names{std::string{wall_time}, std::string{cpu_time},
                            std::string{peak_memory}};
    return {names, names};
  }

  std::vector<PairResult> measure(std::span<const PairRequest> requests,
                                  std::size_t number) override {
    const auto start = std::chrono::steady_clock::now();
    Both<host::Usage> usages;
    for (const std::size_t side : {number % 2, 1 - number % 2}) {
      const host::ProcessResult ended = host::run_process(processes_.at(side));
      if (ended.ending == host::Ending::interrupted) return {};
      usages.at(side) = ended.usage;
      if (ended.ending != host::Ending::exited || ended.code != 0) {
        return std::vector<PairResult>(requests.size(), failure_of(side, ended));
      }
    }
    std::vector<PairResult> pairs;
    for (const PairRequest& request : requests) {
      // The first run of a command fills the page cache for both.
      pairs.push_back(number == 0 ? PairResult{.outcome = PairResult::Outcome::start_over}
                                  : pair_for(request.name, usages));
    }
    if (processes_[0].interrupt != nullptr && *processes_[0].interrupt) return {};
    for (PairResult& pair : pairs) pair.spent = std::chrono::steady_clock::now() - start;
    return pairs;
  }

 private:
  [[nodiscard]] PairResult failure_of(std::size_t side, const host::ProcessResult& ended) const {
    const bool has_exited = ended.ending == host::Ending::exited;
    const std::string note =
        fmt::format("The {} command failed. {}{}", side_names.at(side),
                    host::describe_ending(ended, processes_.at(side), "--timeout"),
                    host::last_words(ended, processes_.at(side)));
    require(!has_exited || !uses_shell_ || (ended.code != cannot_run && ended.code != not_found),
            note);
    const bool has_crashed = !has_exited || (uses_shell_ && ended.code > signal_base &&
                                             ended.code < signal_base + standard_signals);
    return {.outcome = has_crashed ? PairResult::Outcome::crashed : PairResult::Outcome::failed,
            .notes = {note}};
  }

  [[nodiscard]] PairResult pair_for(std::string_view name, const Both<host::Usage>& usages) const {
    const auto cost_of = [](const host::Usage& usage) {
      return Cost{usage.wall.count() * 1e9, usage.cpu.count() * 1e9};
    };
    PairResult pair{{cost_of(usages[0]), cost_of(usages[1])}, name == wall_time};
    if (uses_shell_) pair.notes.emplace_back("Both ran in /bin/sh, which is part of the figures.");
    if (name != peak_memory) return pair;

    pair.basis = comparison_kind().peak_memory.name;
    for (const std::size_t side : {0U, 1U}) {
      const host::Usage& usage = usages.at(side);
      const bool is_own = usage.peak_bytes > usage.floor_bytes;
      const std::int64_t peak =
          is_own ? usage.peak_bytes : small_peak(processes_.at(side), usage.wall);
      if (peak == 0) {
        return {.outcome = PairResult::Outcome::skipped,
                .notes = {"Its peak could not be told from that of the process that started it."}};
      }
      pair.costs.at(side).extras[pair.basis] = static_cast<double>(peak);
    }
    return pair;
  }

  Both<host::ProcessOptions> processes_;
  bool uses_shell_ = false;
};

}  // namespace

std::unique_ptr<PairSource> commands(const Both<std::string>& lines,
                                     const CompareOptions& options) {
  return std::make_unique<CommandSource>(lines, options);
}

}  // namespace weir::compare
