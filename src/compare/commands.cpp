#include "compare/source.hpp"

#include <wordexp.h>

#include <fmt/core.h>

#include "compare/command_history.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "host/process.hpp"
#include "host/process_ending.hpp"
#include "report/model/quantity.hpp"

namespace weir::compare {
namespace {

using std::chrono::steady_clock;

/// A cost that comes once in ten runs is then missed less than one time in twenty.
constexpr std::size_t runs_for_same = 30;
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

/// Thrown for a run that ends the comparison. It has no result if it was interrupted.
struct BadRun {
  std::optional<PairResult> result;
};

class CommandSide {
 public:
  CommandSide(std::size_t side, Argv command, bool uses_shell, const CompareOptions& options)
      : name_(side_names.at(side)),
        process_{.arguments = std::move(command),
                 .output = host::Stdout::drained,
                 .awaits_orphans = true,
                 .timeout = options.timeout,
                 .interrupt = options.interrupt},
        uses_shell_(uses_shell),
        ignores_failure_(options.ignore_failure) {
    if (options.prepare.empty()) return;
    preparation_ = process_;
    preparation_->arguments = {"/bin/sh", "-c",
                               side == 0 ? options.prepare.front() : options.prepare.back()};
  }

  /// Throws BadRun, as small_peak() does.
  void run() {
    prepare();
    last_ = host::run_process(process_);
    check(last_, process_, fmt::format("The {} command", name_), uses_shell_, ignores_failure_);
    history_.add(last_.usage);
  }

  [[nodiscard]] const host::Usage& usage() const { return last_.usage; }

  /// Whether the last run's peak was not its own.
  [[nodiscard]] bool is_small() const { return usage().peak_bytes <= usage().floor_bytes; }

  /// The peak of a command that needs less than its launcher, whose own peak the kernel hands down
  /// across exec. It runs anew, forked from a shell, which holds next to nothing, and as an
  /// orphan, so that it is accounted apart. 0 if that fails.
  [[nodiscard]] std::int64_t small_peak() const {
    // That run would wait for the work.
    if (usage().left_work) return 0;
    constexpr const char* as_orphan = R"({ ("$@" 9>&1 >&8 &) | read -r _; } 8>&1)";
    host::ProcessOptions process = process_;
    process.arguments.insert(process.arguments.begin(), {"/bin/sh", "-c", as_orphan, "sh"});
    process.awaits_orphans = false;
    std::int64_t peak = 0;
    for (int tries = 0; tries < most_tries_for_peak && peak == 0; ++tries) {
      prepare();
      const host::ProcessResult ended = host::run_process(process);
      if (ended.ending == host::Ending::interrupted) throw BadRun{};
      if (ended.ending != host::Ending::exited) break;
      peak = ended.usage.orphans_peak_bytes;
    }
    return peak;
  }

  /// Adds what there is to say about its runs.
  void remark_on(PairResult& pair, bool is_of_time) const {
    if (last_.code != 0) {
      pair.notes.push_back(fmt::format("The {} command exited with status {}, which was accepted.",
                                       name_, last_.code));
    }
    if (const auto times = history_.lost_work()) {
      const auto show = [](Seconds time) {
        return report::format(Nanoseconds{time}.count(), Unit::nanoseconds);
      };
      pair.objection = fmt::format(
          "The {} command worked for {} in its first run, and then took as little as {}: later "
          "runs find the work done. Undo it with --prepare, as in --prepare 'make clean'. To time "
          "it with the work done, run it once beforehand.",
          name_, show(times->at(0)), show(times->at(1)));
    }
    if (!is_of_time || !history_.leaves_work()) return;
    pair.outcome = PairResult::Outcome::failed;
    pair.notes.insert(
        pair.notes.begin(),
        fmt::format("The {} command leaves work running in the background, which its times would "
                    "miss. Keep that work in the foreground, or end the line with \"wait\". If it "
                    "is a server, start it beforehand.",
                    name_));
  }

 private:
  void prepare() const {
    if (!preparation_) return;
    check(host::run_process(*preparation_), *preparation_,
          fmt::format("The --prepare line of the {} command", name_), true, false);
  }

  static void check(const host::ProcessResult& ended, const host::ProcessOptions& process,
                    const std::string& subject, bool in_shell, bool takes_any_status) {
    if (ended.ending == host::Ending::interrupted) throw BadRun{};
    const bool has_exited = ended.ending == host::Ending::exited;
    const int shells_code = in_shell && has_exited ? ended.code : 0;
    const bool has_crashed =
        !has_exited || (shells_code > signal_base && shells_code < signal_base + standard_signals);
    const bool has_run = shells_code != cannot_run && shells_code != not_found;
    if (has_run && !has_crashed && (ended.code == 0 || takes_any_status)) return;
    const std::string note =
        fmt::format("{} failed. {}{}", subject, host::describe_ending(ended, process, "--timeout"),
                    host::last_words(ended, process));
    require(has_run, note);
    throw BadRun{PairResult{
        .outcome = has_crashed ? PairResult::Outcome::crashed : PairResult::Outcome::failed,
        .notes = {note}}};
  }

  std::string_view name_;
  host::ProcessOptions process_;
  std::optional<host::ProcessOptions> preparation_;
  bool uses_shell_;
  bool ignores_failure_;
  host::ProcessResult last_;
  CommandHistory history_;
};

class CommandSource final : public PairSource {
 public:
  CommandSource(const Both<std::string>& lines, const CompareOptions& options) {
    const std::array words{plain_words(lines[0]), plain_words(lines[1])};
    uses_shell_ = !words[0] || !words[1];
    for (std::size_t side = 0; side < 2; ++side) {
      const std::string& line = lines.at(side);
      require(!trimmed(line).empty(), fmt::format("the {} command is empty", side_names.at(side)));
      sides_.emplace_back(side, uses_shell_ ? Argv{"/bin/sh", "-c", line} : *words.at(side),
                          uses_shell_, options);
    }
  }

  Listing list() override {
    const std::vector<std::string> names(command_cases.begin(), command_cases.end());
    return {names, names};
  }

  [[nodiscard]] std::size_t pairs_for_same() const override { return runs_for_same; }

  std::vector<PairResult> measure(std::span<const PairRequest> requests,
                                  std::size_t number) override try {
    const auto start = steady_clock::now();
    const bool wants_times = requests.front().name != peak_memory_case;
    for (const std::size_t side : {number % 2, 1 - number % 2}) {
      if (wants_times || number < 2 || !sides_[side].is_small()) sides_[side].run();
    }
    std::vector<PairResult> pairs;
    for (const PairRequest& request : requests) {
      // The first run of a command fills the page cache for both.
      pairs.push_back(number == 0 ? PairResult{.outcome = PairResult::Outcome::start_over}
                                  : pair_for(request.name, wants_times));
      pairs.back().spent = steady_clock::now() - start;
    }
    return pairs;
  } catch (const BadRun& bad) {
    return std::vector(bad.result ? requests.size() : 0, bad.result.value_or(PairResult{}));
  }

 private:
  [[nodiscard]] PairResult pair_for(std::string_view name, bool wants_times) const {
    // Runs of another kind, between the timed ones, could take every slow turn of a rhythm.
    if (name == peak_memory_case && wants_times && (sides_[0].is_small() || sides_[1].is_small())) {
      return {.outcome = PairResult::Outcome::postponed};
    }
    PairResult pair{.waits = name == wall_time_case};
    if (uses_shell_) pair.notes.emplace_back("Both ran in /bin/sh, which is part of the figures.");
    for (const std::size_t side : {0U, 1U}) {
      const host::Usage& usage = sides_[side].usage();
      pair.costs.at(side) = {Nanoseconds{usage.wall}.count(), Nanoseconds{usage.cpu}.count()};
      sides_[side].remark_on(pair, name != peak_memory_case);
    }
    if (name == peak_memory_case) add_peaks(pair);
    return pair;
  }

  void add_peaks(PairResult& pair) const {
    pair.basis = comparison_kind().peak_memory.name;
    for (const std::size_t side : {0U, 1U}) {
      const CommandSide& one = sides_[side];
      const std::int64_t peak = one.is_small() ? one.small_peak() : one.usage().peak_bytes;
      pair.costs.at(side).extras[pair.basis] = static_cast<double>(peak);
      if (peak > 0) continue;
      pair.outcome = PairResult::Outcome::skipped;
      pair.notes = {"Its peak could not be told from that of the process that started it."};
    }
  }

  std::vector<CommandSide> sides_;
  bool uses_shell_ = false;
};

}  // namespace

std::unique_ptr<PairSource> commands(const Both<std::string>& lines,
                                     const CompareOptions& options) {
  return std::make_unique<CommandSource>(lines, options);
}

}  // namespace weir::compare
