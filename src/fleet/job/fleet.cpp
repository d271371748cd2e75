#include <weir/fleet.hpp>

#include <fmt/format.h>

#include "core/require.hpp"
#include "fleet/job/job.hpp"
#include "fleet/job/rank_info.hpp"
#include "host/descriptor_limit.hpp"
#include "host/plugin.hpp"

namespace weir {
namespace {

constexpr host::Plugin mpi_plugin{"mpi", "libopenmpi-dev", "openmpi-bin"};

std::unique_ptr<fleet::Messenger> join_job(const int* communicator) {
  // Rank 0 has a connection to every rank, and an incast's receiver has several.
  host::raise_descriptor_limit();
  const std::optional<host::Launch> launch = host::find_launch();
  require(launch.has_value(),
          "a fleet needs a launcher to start a rank on each host; try \"mpirun --host a,b,c weir "
          "fleet\" or \"srun --mpi=pmix -N 3 weir fleet\", or on this host alone \"mpirun -n 4 "
          "--oversubscribe weir fleet\"");
  require(!launch->lacks_wiring,
          "srun gave the ranks no way to find each other; add --mpi=pmix to it, or use mpirun");
  std::unique_ptr<fleet::Messenger> messenger;
  try {
    messenger.reset(mpi_plugin.find<decltype(weir_messenger)>("weir_messenger")(communicator));
  } catch (const MeasureError& error) {
    throw fleet::RankCutOff(launch->rank, error);
  }
  require(communicator != nullptr || messenger->size() > 1 || launch->size.value_or(1) == 1,
          fmt::format("the launcher started {} ranks, but each is alone in its MPI job, so the "
                      "launcher belongs to another MPI; use Open MPI's mpirun (mpirun.openmpi on "
                      "Debian), or srun --mpi=pmix",
                      launch->size.value_or(1)));
  return messenger;
}

}  // namespace

struct Fleet::State {
  std::unique_ptr<fleet::Messenger> messenger;
};

Fleet::Fleet() : state_(new State{join_job(nullptr)}) {}

Fleet::Fleet(int communicator) : state_(new State{join_job(&communicator)}) {}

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
