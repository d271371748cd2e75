// planted_fault KIND: commits that fault in a child whose output and exit status nobody looks at.
// system/test_sanitisers.py checks that it fails a test all the same.

#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <thread>

namespace {

volatile int number = INT_MAX;
int* volatile pointer = nullptr;

void commit(std::string_view kind) {
  if (kind == "overrun") {
    const auto one = std::make_unique<int>();
    pointer = one.get();
    number = pointer[1];
  } else if (kind == "overflow") {
    number = number + 1;
  } else if (kind == "leak") {
    // On another thread, so that no stack or register still holds the address.
    std::thread([] { pointer = new int; }).join();
    pointer = nullptr;
  } else if (kind == "race") {
    const std::jthread other([] { number = 1; });
    usleep(100'000);
    number = 2;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  if (fork() == 0) {
    close(STDERR_FILENO);
    commit(argv[1]);
    return EXIT_SUCCESS;
  }
  wait(nullptr);
}
