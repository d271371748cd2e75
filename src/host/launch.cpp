#include "host/launch.hpp"

#include <array>
#include <utility>

#include "core/text.hpp"
#include "host/variable.hpp"

namespace weir::host {
namespace {

std::optional<std::size_t> number_in(const char* name) {
  return parse_number<std::size_t>(variable(name));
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

}  // namespace weir::host
