#include "host/process.hpp"

#include <fcntl.h>

#include <csignal>
#include <sstream>

#include <gmock/gmock.h>

#include "core/descriptor.hpp"

namespace weir::host {
namespace {

ProcessResult shell(const std::string& script, ProcessOptions options = {}) {
  options.arguments = {"sh", "-c", script};
  return run_process(options);
}

bool exists(int process) { return kill(process, 0) == 0; }

TEST(Process, KeepsTheStreamsApartAndGivesTheStatus) {
  const ProcessResult result = shell("echo $$; echo bad >&2; exit 7");
  EXPECT_EQ(result.ending, Ending::exited);
  EXPECT_EQ(result.code, 7);
  EXPECT_EQ(result.output, std::to_string(result.process_id) + '\n');
  EXPECT_EQ(result.errors, "bad\n");
}

TEST(Process, PassesArgumentsThroughNoShell) {
  EXPECT_EQ(run_process({{"printf", "%s|", "$HOME; *", "", "a b"}}).output, "$HOME; *||a b|");
}

TEST(Process, GetsTheAddressesOfItsLayout) {
  const auto maps = [](std::uint32_t layout) {
    return run_process({.arguments = {"grep", "libc", "/proc/self/maps"}, .layout = layout}).output;
  };
  if (shell("[ $(ulimit -s) != unlimited ] && ulimit -s 400000 && setarch -R true").code != 0) {
    GTEST_SKIP() << "addresses cannot be fixed here";
  }
  EXPECT_EQ(maps(12'345), maps(12'345));
  EXPECT_NE(maps(12'345), maps(54'321));
}

TEST(Process, TellsASignalFromAStatusAndRestoresIgnoredSignals) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  const ProcessResult result = shell("kill -PIPE $$; exit 0");
  std::signal(SIGPIPE, before);
  EXPECT_EQ(result.ending, Ending::signalled);
  EXPECT_EQ(result.code, SIGPIPE);
}

TEST(Process, GivesTheStatusToACallerThatIgnoresChildren) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(shell("exit 5").code, 5);
  std::signal(SIGCHLD, before);
}

TEST(Process, SaysThatAProgramIsMissing) {
  for (const char* name : {"no-such-program-anywhere", "/etc/passwd", "/", ""}) {
    EXPECT_EQ(run_process({{name}}).ending, Ending::not_started) << name;
  }
}

TEST(Process, SaysWhyAProgramCouldNotStart) {
  const ProcessResult result = run_process({{"true", std::string(std::size_t{1} << 22, 'x')}});
  EXPECT_EQ(result.ending, Ending::not_started);
  EXPECT_EQ(result.code, E2BIG);
}

TEST(Process, GetsNoInputAndNoneOfTheCallersDescriptors) {
  const Descriptor inheritable(fcntl(STDERR_FILENO, F_DUPFD, 50));
  EXPECT_EQ(shell("cat; ls /proc/$$/fd").output, "0\n1\n2\n");
}

TEST(Process, ReadsAllOfALargeOutput) {
  const ProcessResult result = shell("head -c 5000000 /dev/zero");
  EXPECT_EQ(result.ending, Ending::exited);
  EXPECT_EQ(result.output.size(), 5'000'000);
}

TEST(Process, StopsAFloodAndKeepsTheEndOfStderr) {
  const ProcessResult result = shell("seq 100000 >&2; yes", {.max_output = 1000});
  EXPECT_EQ(result.ending, Ending::flooded);
  EXPECT_LE(result.output.size(), 1001);
  EXPECT_EQ(result.errors.size(), kept_error_bytes);
  EXPECT_THAT(result.errors, testing::HasSubstr("99999\n100000\n"));
}

TEST(Process, TimesOutWhateverTheProgramDoes) {
  for (const char* script :
       {"trap '' TERM; sleep 100", "yes >&2", "exec >&- 2>&-; sleep 100", "kill -STOP $$"}) {
    const ProcessResult result = shell(script, {.timeout = Seconds{0.1}});
    EXPECT_EQ(result.ending, Ending::timed_out) << script;
    EXPECT_FALSE(exists(result.process_id)) << script;
  }
}

TEST(Process, LetsAnInterruptedProgramCleanUp) {
  std::atomic<bool> interrupt = false;
  int calls = 0;
  const ProcessResult result =
      shell("trap 'echo tidy; exit' TERM; sleep 100 & wait",
            {.interrupt = &interrupt, .on_wait = [&] { interrupt = ++calls == 2; }});
  EXPECT_EQ(result.ending, Ending::interrupted);
  EXPECT_EQ(result.output, "tidy\n");
}

TEST(Process, EndsWhatTheProgramLeftBehindEvenInAnotherSession) {
  const ProcessResult result = shell(
      "sleep 100 & echo $!; echo $(setsid sh -c 'sleep 100 >&- & echo $$ $!; exec >&-; wait' &)");
  EXPECT_EQ(result.ending, Ending::exited);
  std::istringstream numbers(result.output);
  int count = 0;
  for (int process = 0; numbers >> process; ++count) EXPECT_FALSE(exists(process));
  EXPECT_EQ(count, 3);
}

TEST(Process, EndsTheProgramIfTheCallerThrows) {
  const ProcessOptions options{.on_wait = [] { throw InputError("enough"); }};
  EXPECT_THROW(shell("sleep 1000", options), InputError);
}

}  // namespace
}  // namespace weir::host
