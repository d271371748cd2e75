#include <weir/fleet.hpp>

#include <sys/resource.h>

#include "fleet/job/conductor.hpp"
#include "fleet/job/hello.hpp"
#include "fleet/job/launcher.hpp"

namespace weir {

struct Fleet::State {
  explicit State(const int* communicator) {
    // Rank 0 has a connection to every rank, and an incast's receiver has several.
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
      files.rlim_cur = files.rlim_max;
      setrlimit(RLIMIT_NOFILE, &files);
    }
    mailbox = fleet::join_job(communicator);
  }

  std::unique_ptr<fleet::Mailbox> mailbox;
};

Fleet::Fleet() : state_(std::make_unique<State>(nullptr)) {}

Fleet::Fleet(int communicator) : state_(std::make_unique<State>(&communicator)) {}

Fleet::~Fleet() = default;

int Fleet::rank() const { return static_cast<int>(state_->mailbox->rank()); }

int Fleet::size() const { return static_cast<int>(state_->mailbox->size()); }

FleetResult Fleet::measure(const FleetOptions& options, const Watch& watch) {
  return fleet::take_part(*state_->mailbox, fleet::introduce(options, rank() == 0), options, watch);
}

void Fleet::refuse(const std::exception& error) {
  fleet::take_part(*state_->mailbox, fleet::decline(error), {}, {});
  fleet::Problem::of(error).raise();
}

}  // namespace weir
