// A suite for test_compare_weir.py. The variable CHANGE says what the build is to do differently,
// so that one program can stand for both sides.

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>

#include <weir/bench.hpp>

namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

const std::string change = variable("CHANGE");

void work(int steps) {
  std::uint64_t value = 1;
  for (int step = 0; step < steps; ++step) {
    value = value * 6364136223846793005U + 1;
    asm volatile("" : "+r"(value));
  }
}

/// Adds a line to the file that TRACE names.
void trace(const std::string& event) {
  static const int file = open(variable("TRACE").c_str(), O_WRONLY | O_APPEND | O_CREAT, 0600);
  dprintf(file, "%s %d %d %s\n", change.c_str(), getpid(), sched_getcpu(), event.c_str());
}

void go_wrong() {
  if (change == "crash") std::raise(SIGSEGV);
  if (change == "quit") std::exit(0);
  if (change != "hang") return;
  if (fork() == 0) setsid();
  trace("hangs");
  while (true) pause();
}

}  // namespace

int main(int argc, char** argv) {
  weir::Suite suite(argc, argv);
  using Step = std::function<void()>;
  const auto steps = [](const char* name, Step setup, Step payload) {
    return weir::bench(name).setup(std::move(setup)).payload(std::move(payload));
  };
  const auto add = [&](const char* name, Step payload) {
    suite.add(steps(
                  name, [] {}, std::move(payload))
                  .skip_check());
  };
  const int more = change == "more" ? 2 : 1;

  add("plain", [more] { work(2000 * more); });
  suite.add(steps(
                "fragile", [] {},
                [calls = 0]() mutable {
                  if (++calls == 20) go_wrong();
                  work(2000);
                })
                .check([] { return change != "wrong"; }));
  add("double", [] { work(4000); });
  add("allocates", [more] {
    for (int block = 0; block < more; ++block) ::operator delete(::operator new(24));
  });
  if (variable("THRIFTY") == "1") {
    add("thrifty", [more] {
      if (more > 1) ::operator delete(::operator new(24));
    });
  }
  static int table = 0;
  if (const std::string filling = variable("FILLING"); !filling.empty()) {
    const auto fill = [filling] {
      usleep(static_cast<useconds_t>(std::stoi(filling)));
      table = 4000;
    };
    suite.add(steps("fill", fill, [more] { work(2000 * more * more); }).skip_check());
    suite.add(steps(
                  "probe", [] { trace(std::to_string(table)); }, [] { work(table); })
                  .skip_check());
  }
  add("naps", [more] {
    work(2000);
    if (more > 1) usleep(100);
  });
  suite.add(steps(
                "reset", [] {}, [] { work(4000); })
                .reset([more] { work(4000 * more * more); })
                .skip_check());
  suite.add(steps(
                "traced", [] { trace("setup"); },
                [] {
                  trace("call");
                  work(1'500'000);
                })
                .iterations(8)
                .skip_check());

  if (argc > 2) suite.compare(argv[1], argv[2]);
  return suite.run();
}
