// A suite for test_suite*.py. Each positional argument adds the case of that name, or does what
// the name says at some point of main().

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>

#include <weir/bench.hpp>

namespace {

void announce_and_hang() {
  std::printf("hanging in %d\n", getpid());
  std::fflush(stdout);
  while (true) pause();
}

void leave_child_and_hang() {
  if (const pid_t child = fork(); child > 0) {
    std::printf("child %d\n", child);
    announce_and_hang();
  }
  while (true) pause();
}

const std::map<std::string, void (*)()> setups{
    {"segv", [] { std::raise(SIGSEGV); }},
    {"abort", std::abort},
    {"kill", [] { std::raise(SIGKILL); }},
    {"exit", [] { std::exit(0); }},
    {"_exit", [] { _exit(7); }},
    {"throw", [] { throw std::runtime_error("on purpose"); }},
    {"hang", announce_and_hang},
    {"orphan", leave_child_and_hang},
    {"chdir", [] { static_cast<void>(!chdir("/")); }},
    {"prints", [] { std::puts("from a case"); }},
    {"spawns", [] { static_cast<void>(!std::system("\"$FIXTURE\" segv inner")); }},
};

void add_case(weir::Suite& suite, const std::string& name) {
  const auto setup = setups.find(name);
  auto one = weir::bench(name)
                 .setup([act = setup != setups.end() ? setup->second : +[] {}] {
                   act();
                   return 1U;
                 })
                 .payload([naps = name == "naps", allocates = name == "allocates",
                           rounds = name == "toils" ? 15'000'000 : 50](unsigned& x) {
                   if (naps) usleep(20'000);
                   if (allocates) ::operator delete(::operator new(24));
                   for (int round = 0; round < rounds; ++round) x = x * x + 3;
                   return x;
                 })
                 .check([name](unsigned /*result*/) { return name != "wrong"; })
                 .items(50)
                 .bytes(200);
  suite.add(name == "seven"      ? std::move(one).iterations(7)
            : name == "zero"     ? std::move(one).iterations(0)
            : name == "negative" ? std::move(one).min_time(-1)
            : name == "both"     ? std::move(one).iterations(7).min_time(1)
                                 : std::move(one));
}

}  // namespace

int main(int argc, char** argv) {
  const auto has = [&](const std::string& word) { return std::count(argv, argv + argc, word) > 0; };
  if (has("@chatty")) std::puts("before the suite");
  if (has("@flushes")) std::fflush(stdout);
  if (has("@chdir") && chdir("inner") != 0) return 9;
  if (has("@stdin")) std::printf("read %c\n", std::getchar());
  // It can be removed only once.
  if (has("@once") && unlink("ticket") != 0) return 9;

  weir::Suite suite(argc, argv);
  if (has("@chatty")) std::puts("after the suite is made");
  if (has("@crash_before")) std::abort();
  for (int at = 1; at < argc; ++at) {
    if (has("@arguments")) std::printf("argument %s\n", argv[at]);
    if (argv[at][0] != '@') add_case(suite, argv[at]);
  }
  if (has("@fickle")) add_case(suite, std::to_string(getpid()));
  if (has("@fickle")) add_case(suite, "abort");
  int status = suite.run();

  if (has("@second")) {
    weir::Suite second(argc, argv);
    for (const char* name : {"second/a", "segv", "second/b"}) add_case(second, name);
    status |= second.run();
  }
  if (has("@chatty")) std::puts("after the run");
  if (has("@crash_after")) std::abort();
  return has("@status") ? 42 : status;
}
