#include "micro/session/interruptions.hpp"

#include <sys/eventfd.h>

#include <atomic>

namespace weir::micro {
namespace {

std::atomic<int> request = 0;
std::atomic<int> wake_event = -1;

void on_signal(int number) {
  const int error = errno;
  if (number != SIGCHLD) request = number;
  eventfd_write(wake_event, 1);
  errno = error;
}

}  // namespace

Interruptions::Interruptions()
    : event_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an event")) {
  wake_event = event_.get();
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGCHLD, &action, &before_child_);
  for (std::size_t at = 0; at < signals.size(); ++at) {
    sigaction(signals[at], nullptr, &before_[at]);
    // Under nohup one is ignored, and must stay so.
    if (before_[at].sa_handler != SIG_IGN) sigaction(signals[at], &action, nullptr);
  }
}

Interruptions::~Interruptions() {
  sigaction(SIGCHLD, &before_child_, nullptr);
  for (std::size_t at = 0; at < signals.size(); ++at) sigaction(signals[at], &before_[at], nullptr);
}

void Interruptions::wait(std::chrono::milliseconds most) const {
  pollfd wanted{event_.get(), POLLIN, 0};
  poll(&wanted, 1, static_cast<int>(most.count()));
  eventfd_t count = 0;
  eventfd_read(event_.get(), &count);
}

int Interruptions::take() { return request.exchange(0); }

void Interruptions::ignore() {
  for (const int number : signals) std::signal(number, SIG_IGN);
}

}  // namespace weir::micro
