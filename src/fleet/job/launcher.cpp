#include "fleet/job/launcher.hpp"

#include <array>
#include <cstdlib>
#include <utility>

#include <fmt/core.h>

#include "core/require.hpp"
#include "core/text.hpp"
#include "fleet/job/rank_info.hpp"
#include "host/plugin.hpp"

namespace weir::fleet {
namespace {

constexpr host::Plugin mpi{"mpi", "libopenmpi-dev", "openmpi-bin"};

std::optional<std::size_t> number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? parse_number<std::size_t>(text) : std::nullopt;
}

}  // namespace

std::optional<Launch> find_launch() {
  // The innermost first: mpirun may itself start its daemons with srun.
  constexpr std::array<std::pair<const char*, const char*>, 3> launchers{
      {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"PMI_RANK", "PMI_SIZE"},
       {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}}};
  for (const auto& [rank, size] : launchers) {
    if (number_in(rank)) return Launch{*number_in(rank), number_in(size)};
  }
  // A batch script has a SLURM_PROCID too, and salloc's shell is a step of one task.
  const std::optional<std::size_t> tasks = number_in("SLURM_STEP_NUM_TASKS");
  if (tasks.value_or(0) < 2) return std::nullopt;
  return Launch{number_in("SLURM_PROCID").value_or(0), tasks, true};
}

std::unique_ptr<Messenger> join_job(const int* communicator) {
  const std::optional<Launch> launch = find_launch();
  require(launch.has_value(),
          "a fleet needs a launcher to start a rank on each host; try \"mpirun --host a,b,c weir "
          "fleet\" or \"srun --mpi=pmix -N 3 weir fleet\", or on this host alone \"mpirun -n 4 "
          "--oversubscribe weir fleet\"");
  require(!launch->lacks_wiring,
          "srun gave the ranks no way to find each other; add --mpi=pmix to it, or use mpirun");
  std::unique_ptr<Messenger> messenger;
  try {
    messenger.reset(mpi.find<decltype(weir_messenger)>("weir_messenger")(communicator));
  } catch (const MeasureError& error) {
    throw RankCutOff(launch->rank, error);
  }
  require(communicator != nullptr || messenger->size() > 1 || launch->size.value_or(1) == 1,
          fmt::format("the launcher started {} ranks, but each is alone in its MPI job, so the "
                      "launcher belongs to another MPI; use Open MPI's mpirun (mpirun.openmpi on "
                      "Debian), or srun --mpi=pmix",
                      launch->size.value_or(1)));
  return messenger;
}

}  // namespace weir::fleet
