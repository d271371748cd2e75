#include "compare/commands.hpp"

#include <wordexp.h>

#include <algorithm>
#include <array>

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
constexpr std::array<std::string_view, 2> sides{"old", "new"};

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
  // A very short command can end before it has become an orphan.
  for (int tries = 0; tries < 10 && peak == 0; ++tries) {
    const host::ProcessResult ended = host::run_process(process);
    if (ended.ending != host::Ending::exited) break;
    peak = ended.usage.orphans_peak_bytes;
  }
  return peak;
}

class Commands final : public Source {
 public:
  Commands(const std::array<std::string, 2>& lines, const CompareOptions& options) {
    const std::array words{plain_words(lines[0]), plain_words(lines[1])};
    uses_shell_ = !words[0] || !words[1];
    for (std::size_t side = 0; side < 2; ++side) {
      const std::string& line = lines.at(side);
      require(!trimmed(line).empty(), fmt::format("the {} command is empty", sides.at(side)));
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

  std::vector<Pair> measure(std::span<const Request> requests, std::size_t number) override {
    const auto start = std::chrono::steady_clock::now();
    std::array<host::Usage, 2> usages;
    for (const std::size_t side : {number % 2, 1 - number % 2}) {
      const host::ProcessResult ended = host::run_process(processes_.at(side));
      if (ended.ending == host::Ending::interrupted) return {};
      usages.at(side) = ended.usage;
      if (ended.ending != host::Ending::exited || ended.code != 0) {
        return std::vector<Pair>(requests.size(), failure_of(side, ended));
      }
    }
    std::vector<Pair> pairs;
    for (const Request& request : requests) {
      // The first run of a command fills the page cache for both.
      pairs.push_back(number == 0 ? Pair{.outcome = Pair::Outcome::start_over}
                                  : pair_for(request.name, usages));
    }
    if (processes_[0].interrupt != nullptr && *processes_[0].interrupt) return {};
    for (Pair& pair : pairs) pair.spent = std::chrono::steady_clock::now() - start;
    return pairs;
  }

 private:
  [[nodiscard]] Pair failure_of(std::size_t side, const host::ProcessResult& ended) const {
    const bool has_exited = ended.ending == host::Ending::exited;
    const std::string note =
        fmt::format("The {} command failed. {}{}", sides.at(side),
                    host::describe_ending(ended, processes_.at(side), "--timeout"),
                    host::last_words(ended.errors));
    // A shell's statuses for what it cannot run or find, and for a command that a signal ended.
    require(!has_exited || !uses_shell_ || (ended.code != 126 && ended.code != 127), note);
    const bool has_crashed = !has_exited || (uses_shell_ && ended.code > 128 && ended.code < 160);
    return {.outcome = has_crashed ? Pair::Outcome::crashed : Pair::Outcome::failed,
            .notes = {note}};
  }

  [[nodiscard]] Pair pair_for(std::string_view name,
                              const std::array<host::Usage, 2>& usages) const {
    const auto cost_of = [](const host::Usage& usage) {
      return Cost{usage.wall.count() * 1e9, usage.cpu.count() * 1e9};
    };
    Pair pair{cost_of(usages[0]), cost_of(usages[1]), name == wall_time};
    if (uses_shell_) pair.notes.emplace_back("Both ran in /bin/sh, which is part of the figures.");
    if (name != peak_memory) return pair;

    pair.basis = "peak_memory_bytes";
    for (const auto& [side, cost] : {std::pair{0U, &pair.old_cost}, {1U, &pair.new_cost}}) {
      const host::Usage& usage = usages.at(side);
      const bool is_own = usage.peak_bytes > usage.floor_bytes;
      const std::int64_t peak =
          is_own ? usage.peak_bytes : small_peak(processes_.at(side), usage.wall);
      if (peak == 0) {
        return {.outcome = Pair::Outcome::skipped,
                .notes = {"Its peak could not be told from that of the process that started it."}};
      }
      cost->extras[pair.basis] = static_cast<double>(peak);
    }
    return pair;
  }

  std::array<host::ProcessOptions, 2> processes_;
  bool uses_shell_ = false;
};

}  // namespace

std::unique_ptr<Source> commands(const std::string& old_line, const std::string& new_line,
                                 const CompareOptions& options) {
  return std::make_unique<Commands>(std::array{old_line, new_line}, options);
}

}  // namespace weir::compare
