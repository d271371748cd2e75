#include <weir/fleet.hpp>

#include <sys/resource.h>

#include "fleet/job/job.hpp"
#include "fleet/job/launcher.hpp"
#include "fleet/job/rank_info.hpp"

namespace weir {

struct Fleet::State {
  explicit State(const int* communicator) {
    // Rank 0 has a connection to every rank, and an incast's receiver has several.
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
      files.rlim_cur = files.rlim_max;
      setrlimit(RLIMIT_NOFILE, &files);
    }
    messenger = fleet::join_job(communicator);
  }

  std::unique_ptr<fleet::Messenger> messenger;
};

Fleet::Fleet() : state_(std::make_unique<State>(nullptr)) {}

Fleet::Fleet(int communicator) : state_(std::make_unique<State>(&communicator)) {}

Fleet::~Fleet() = default;

int Fleet::rank() const { return static_cast<int>(state_->messenger->rank()); }

int Fleet::size() const { return static_cast<int>(state_->messenger->size()); }

FleetResult Fleet::measure(const FleetOptions& options, const Watch& watch) {
  return fleet::take_part(*state_->messenger, fleet::describe_rank(options, rank() == 0), options,
                          watch);
}

void Fleet::refuse(const std::exception& error) {
  fleet::take_part(*state_->messenger, fleet::describe_refusal(error), {}, {});
  fleet::RankError::of(error).raise();
}

}  // namespace weir
