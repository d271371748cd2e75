#include <unistd.h>

#include <algorithm>

#include <weir/fleet.hpp>
#include <weir/fleet_verdict.hpp>

#include "cli/delivery.hpp"
#include "cli/terminal.hpp"
#include "core/exit_status.hpp"
#include "fleet/job/options.hpp"
#include "fleet/job/rank_info.hpp"
#include "saving/earlier.hpp"

namespace weir::cli {
namespace {

Exit fleet_exit(const FleetResult& found) {
  const Run& summary = found.result.runs.front();
  if (summary.status == Status::failed || !found.save_error.empty()) return Exit::could_not_measure;
  return needs_attention(summary) ? Exit::invalid : Exit::valid;
}

/// Rank 0 alone prints, and alone has a status other than 0. A launcher kills the job once any rank
/// exits with one, so it prints before the Fleet ends, which all ranks wait for.
class FleetCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"fleet", "Test a cluster under mpirun or srun, and name the bad host or link",
            "  mpirun --hostfile hosts weir fleet --out fleet.json\n"
            "  mpirun --hostfile hosts weir fleet --pattern incast --interface ib0 --rate 1G\n"
            "  srun --mpi=pmix -N 64 weir fleet --pattern ring --latency --subnet 10.1.0.0/16"};
  }

  void declare(Arguments& arguments) override {
    fleet::declare_fleet(arguments, options_);
    destination_.declare(arguments);
    arguments.flag("--progress", "A line on stderr for each round", progress_);
  }

  [[nodiscard]] bool speaks() const override { return !launch_ || launch_->rank == 0; }

  Exit refuse(const InputError& error) override {
    if (!launch_) throw error;
    return in_job([&](Fleet& job) -> Exit { job.refuse(error); });
  }

  Exit run() override {
    // The job itself keeps the first document on disk, from its first round on.
    const auto document = std::ranges::find_if(destination_.files, saving::is_document);
    if (document != destination_.files.end()) options_.out = *document;
    options_.anonymous = destination_.anonymous;
    options_.command = typed_command();
    if (destination_.json && !destination_.takes_stdout()) options_.write_document = print;
    return in_job([this](Fleet& job) { return measure(job); });
  }

 private:
  Exit in_job(const std::function<Exit(Fleet&)>& work) {
    std::optional<Fleet> job;
    try {
      return work(job.emplace());
    } catch (const std::exception& error) {
      if (!speaks() && dynamic_cast<const fleet::RankCutOff*>(&error) == nullptr)
        return Exit::valid;
      const auto status = static_cast<Exit>(exit_status(error));
      if (!kept_.empty()) settle_earlier(false);
      if (speaks() && status == Exit::could_not_measure && !has_begun_) {
        return deliver_failure(destination_, fleet::fleet_kind().name, error);
      }
      complain(error.what());
      return status;
    }
  }

  Exit measure(Fleet& job) {
    Watch watch{.interrupt = &catch_interrupts()};
    watch.on_step = [this](const std::string& line) {
      has_begun_ = true;
      if (progress_ || isatty(STDERR_FILENO) != 0) print_error(line + '\n');
    };
    options_.on_checks = [](const std::string& line) { print_error(line + '\n'); };
    try {
      if (speaks()) destination_.check();
      if (speaks()) kept_ = saving::EarlierFile{options_.out}.keep_from(saving::Success::partial);
    } catch (const std::exception& error) {
      job.refuse(error);
    }
    FleetResult found = job.measure(options_, watch);
    if (job.rank() != 0) return Exit::valid;
    if (!found.save_error.empty()) complain(found.save_error);
    settle_earlier(found.save_error.empty() &&
                   saving::success_of(found.result) == saving::Success::whole);
    const Exit status = fleet_exit(found);
    Destination others = destination_;
    std::erase(others.files, options_.out);
    const NamedResult named{std::string{fleet::fleet_kind().name}, std::move(found.result)};
    const bool is_saved = try_to([&] { others.save(named); });
    const auto summary = [&] { return to_console(named.result); };
    if (!destination_.json && !destination_.takes_stdout()) print_result(summary(), summary);
    return is_saved ? status : Exit::could_not_measure;
  }

  /// Whether a job will fail is not known when it begins its file, so the earlier one is kept then.
  void settle_earlier(bool has_succeeded) {
    std::error_code ignored;
    if (has_succeeded || std::filesystem::equivalent(kept_, options_.out, ignored)) {
      std::filesystem::remove(kept_, ignored);
    } else if (!options_.out.empty()) {
      saving::point_to_earlier(options_.out, kept_);
    }
  }

  std::optional<host::Launch> launch_ = host::find_launch();
  FleetOptions options_;
  Destination destination_;
  std::filesystem::path kept_;
  bool progress_ = false;
  /// From then on --out holds what was measured, and no failure may take its place.
  bool has_begun_ = false;
};

}  // namespace

std::unique_ptr<Command> fleet_command() { return std::make_unique<FleetCommand>(); }

}  // namespace weir::cli
