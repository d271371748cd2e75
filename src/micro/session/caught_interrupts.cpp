#include "micro/session/caught_interrupts.hpp"

#include <atomic>
#include <cerrno>
#include <ctime>

#include "host/die_of.hpp"
#include "micro/session/program.hpp"
#include "micro/session/worker_process.hpp"

namespace weir::micro {
namespace {

struct Request {
  std::function<void()> save;
  std::atomic<int> signal = 0;
  std::atomic<Seconds> time;
  std::atomic<bool> in_case = false;
  std::atomic<bool> is_saving = false;
} request;

void save_and_end() {
  if (request.is_saving.exchange(true)) {
    while (true) pause();
  }
  request.save();
  host::die_of(request.signal);
}

/// Sends the signal again when the grace is over.
void remind(int number) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = number;
  const itimerspec delay{
      .it_value = {.tv_nsec = std::chrono::nanoseconds{interrupt_grace}.count()}};
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) timer_settime(timer, 0, &delay, nullptr);
}

void on_request(int number, siginfo_t* info, void* /*context*/) {
  const int error = errno;
  if (request.signal == 0) {
    request.time = program_age();
    request.signal = number;
    remind(number);
  } else if (program_age() - request.time.load() >= interrupt_grace) {
    if (request.in_case && !request.is_saving) save_and_end();
    if (info->si_code != SI_TIMER) host::die_of(number);
  }
  errno = error;
}

}  // namespace

CaughtInterrupts::CaughtInterrupts(std::function<void()> save) {
  request.save = std::move(save);
  struct sigaction action {};
  action.sa_sigaction = on_request;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER;
  for (const int number : requests_to_end) {
    struct sigaction before {};
    sigaction(number, nullptr, &before);
    if (before.sa_handler == SIG_DFL) sigaction(number, &action, &before_[number]);
  }
}

CaughtInterrupts::~CaughtInterrupts() {
  for (const auto& [number, before] : before_) {
    struct sigaction present {};
    sigaction(number, nullptr, &present);
    // A case may have set a handler of its own meanwhile.
    if (present.sa_sigaction == on_request) sigaction(number, &before, nullptr);
  }
  if (request.signal != 0) host::die_of(request.signal);
}

void CaughtInterrupts::check() {
  if (request.signal.load(std::memory_order_relaxed) != 0) save_and_end();
}

void CaughtInterrupts::set_in_case(bool in_case) {
  request.in_case = in_case;
  check();
}

}  // namespace weir::micro
