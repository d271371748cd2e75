#include "micro/kind/namesakes.hpp"

#include <map>

#include "core/namesakes.hpp"
#include "micro/kind/keys.hpp"
#include "report/planned_runs.hpp"

namespace weir::micro {

void number_namesakes(std::span<Run* const> runs) {
  struct NamesOfProcess {
    Namesakes given;
    /// By the stored name.
    std::map<std::string, const Run*> latest;
  };
  std::map<std::pair<std::string_view, std::int64_t>, NamesOfProcess> processes;
  for (Run* run : runs) {
    if (!micro_kind().has(*run) || report::is_planned(*run)) continue;
    auto& [given, latest] = processes[{shared_details().file.of(*run), run->process_id}];
    const Run* before = std::exchange(latest[run->name], run);
    const bool goes_on = before != nullptr && run->repeat > before->repeat;
    run->name = goes_on ? before->name : given.unique(run->name);
  }
}

}  // namespace weir::micro
