// Reads the plan, opens the folder, runs what is missing, and reports.

#include <weir/sweep.hpp>

#include <algorithm>
#include <map>
#include <random>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "core/node.hpp"
#include "report/command_line.hpp"
#include "sweep/cell_runner.hpp"
#include "sweep/folder.hpp"

namespace weir {
namespace sweep {
namespace {

using std::chrono::steady_clock;

std::string system_of(const Fields& environment) {
  return fmt::format("Weir {}, Linux {}, {}", version(),
                     Node{environment}["kernel"]["release"].string(),
                     Node{environment}["cpu"]["model"].string());
}

class SweepDriver {
 public:
  /// Writes nothing yet.
  explicit SweepDriver(const SweepOptions& options) : options_(options), here_(environment()) {
    options.resume ? prepare_to_resume() : prepare_to_begin();
    for (const CellRepeat& job : jobs_in_plan_order(plan_)) {
      if (job.repeat == 0) jobs_of_cells_.emplace_back();
      jobs_of_cells_.back().push_back(job);
    }
    for (const CellRepeat& job : jobs_in_running_order(plan_, record_.seed)) {
      ++total_;
      if (!folder_ || !folder_->has(job)) to_do_.push_back(job);
    }
  }

  [[nodiscard]] std::vector<SweepCell> list() const {
    std::vector<SweepCell> cells;
    for (const PlanCell& cell : plan_.cells) {
      cells.push_back({cell.name, plan_.shown_command(cell, cell.settings)});
    }
    for (const CellRepeat& job : to_do_) {
      ++cells[job.cell].repeats;
      cells[job.cell].time += plan_.cells[job.cell].expected;
    }
    return cells;
  }

  SweepResult run(const SweepWatch& watch) {
    const auto measures = [](const PlanSection& section) { return section.command != nullptr; };
    std::filesystem::path executable = options_.executable;
    if (executable.empty() && std::ranges::any_of(plan_.sections, measures)) {
      executable = own_executable();
    }
    if (!folder_) {
      Result stored{here_};
      if (record_.anonymous) anonymise(stored);
      record_.planned_runs = total_;
      record_.programs = programs_.emplace(plan_).digests();
      folder_ = SweepFolder::create(options_.folder, sources_, plan_, record_, stored.environment);
    }
    folder_->tidy(!to_do_.empty());
    if (watch.on_start) watch.on_start(folder_->path());
    done_ = total_ - to_do_.size();
    try {
      run_jobs({plan_, executable, record_.anonymous, {.interrupt = watch.interrupt}}, watch);
      return conclude();
    } catch (const MeasureError& error) {
      const std::vector<std::string> resume{"weir", "sweep", "--resume", "--dir",
                                            folder_->path().string()};
      throw MeasureError(fmt::format("{}. {} of {} runs are kept; to go on: {}", error.what(),
                                     done_, total_, report::shell_line(resume)));
    }
  }

 private:
  void prepare_to_begin() {
    sources_.plan = find_plan(options_.plan.empty() ? "survey" : options_.plan);
    if (!options_.site.empty()) sources_.site = read_source(options_.site);
    plan_ = read_plan(sources_, options_.anonymous);
    SweepFolder::check_free(options_.folder);
    record_ = {std::filesystem::path(sources_.plan.name).stem(),
               fingerprint(plan_),
               system_of(here_),
               options_.seed.value_or(std::random_device{}()),
               options_.anonymous,
               sources_.site.has_value()};
  }

  void prepare_to_resume() {
    const SweepFolder& folder = folder_.emplace(SweepFolder::open(options_.folder));
    record_ = folder.record();
    sources_.plan = options_.plan.empty() ? folder.copy_of(plan_copy) : find_plan(options_.plan);
    if (!options_.site.empty()) {
      sources_.site = read_source(options_.site);
    } else if (record_.has_site) {
      sources_.site = folder.copy_of(site_copy);
    }
    plan_ = read_plan(sources_, record_.anonymous);

    const auto refuse_if = [&](bool differs, std::string_view reason) {
      if (!differs) return;
      throw InputError(fmt::format("cannot resume \"{}\": {}; begin a new sweep in another folder",
                                   folder.path().string(), reason));
    };
    refuse_if(fingerprint(plan_) != record_.fingerprint,
              sources_.site ? "the plan or the site file has changed" : "the plan has changed");
    // Whoever edits the original expects the edit to count, which the copy would hide.
    const auto check_original = [&](const PlanFiles& sources, const PlanFile& original) {
      refuse_if(fingerprint(read_plan(sources, record_.anonymous)) != record_.fingerprint,
                fmt::format("\"{}\" has changed", original.name));
    };
    if (const auto plan = folder.original_of(plan_copy); plan && options_.plan.empty()) {
      check_original({*plan, sources_.site}, *plan);
    }
    if (const auto site = folder.original_of(site_copy); site && options_.site.empty()) {
      check_original({sources_.plan, site}, *site);
    }
    refuse_if(system_of(here_) != record_.system,
              fmt::format("it began on {}, and this is {}", record_.system, system_of(here_)));
    const std::string change = programs_.emplace(plan_).change_since(record_.programs);
    refuse_if(!change.empty(), change);
    refuse_if(options_.anonymous && !record_.anonymous, "it began without --anonymous");
    refuse_if(options_.seed.value_or(record_.seed) != record_.seed,
              fmt::format("it began with --seed {}", record_.seed));
  }

  void run_jobs(CellRunner runner, const SweepWatch& watch) {
    TimeForecast forecast(plan_, to_do_);
    const auto start = steady_clock::now();
    for (const CellRepeat& job : to_do_) {
      const auto job_start = steady_clock::now();
      runner.process.on_wait = [&] {
        if (!watch.on_progress) return;
        const auto now = steady_clock::now();
        watch.on_progress({done_, total_, plan_.cells[job.cell].name, now - start,
                           forecast.left(job, now - job_start)});
      };
      runner.process.on_wait();
      std::optional<Result> result;
      if (watch.interrupt == nullptr || !*watch.interrupt) {
        result = runner.run(job, whole_for(plan_.cells[job.cell]));
      }
      if (!result) throw MeasureError("the sweep was interrupted");
      try {
        if (programs_->recheck(job.cell, record_.programs)) folder_->store(record_);
        folder_->store(job, *result);
      } catch (const MeasureError&) {
        if (watch.on_unsaved) watch.on_unsaved(*result);
        throw;
      }
      ++done_;
      forecast.record(job, steady_clock::now() - job_start);
    }
  }

  /// What the cell's rates in percent are shares of. It is read from the folder, so that a resumed
  /// sweep asks for the same rates.
  std::optional<double> whole_for(const PlanCell& cell) {
    const std::optional<Reference>& reference = plan_.section_of(cell).reference;
    if (!cell.reference_cell || !reference) return std::nullopt;
    const auto [known, is_new] = wholes_.try_emplace({*cell.reference_cell, reference->metric});
    if (!is_new) return known->second;
    std::vector<double> valid;
    std::vector<double> invalid;
    for (const CellRepeat& job : jobs_of_cells_[*cell.reference_cell]) {
      for (const Run& run : folder_->load(job).runs) {
        const double rate = run.metrics.number(reference->metric).value_or(0);
        if (rate > 0) (run.status == Status::valid ? valid : invalid).push_back(rate);
      }
    }
    // An invalid run's rate will do as a scale: each run states the rate that it was asked for.
    if (!valid.empty() || !invalid.empty()) known->second = mean(valid.empty() ? invalid : valid);
    return known->second;
  }

  [[nodiscard]] SweepResult conclude() const {
    SweepResult sweep{{folder_->environment()}};
    Fields servers;
    for (const std::vector<CellRepeat>& jobs : jobs_of_cells_) {
      std::vector<Run> runs;
      for (const CellRepeat& job : jobs) {
        Result part = folder_->load(job);
        if (const Value* server = part.environment.find("server"); server && !part.runs.empty()) {
          Value& kept = servers[Node{part.runs.front().parameters}["host"].string()];
          if (kept.is_null()) kept = *server;
        }
        std::ranges::move(part.runs, std::back_inserter(runs));
      }
      const PlanSection& section = plan_.section_of(plan_.cells[jobs.front().cell]);
      std::ranges::move(check_limits(section.limits, runs), std::back_inserter(sweep.limits));
      std::ranges::move(runs, std::back_inserter(sweep.result.runs));
    }
    if (servers.size() == 1) sweep.result.environment["server"] = servers.begin()->second;
    if (servers.size() > 1) sweep.result.environment["servers"] = servers;
    sweep.report = folder_->publish(record_.plan_name, sweep.result);
    return sweep;
  }

  const SweepOptions& options_;
  Fields here_;
  PlanFiles sources_;
  SweepPlan plan_;
  SweepRecord record_;
  std::optional<ProgramFiles> programs_;
  std::optional<SweepFolder> folder_;
  std::vector<std::vector<CellRepeat>> jobs_of_cells_;
  std::vector<CellRepeat> to_do_;
  std::size_t total_ = 0;
  std::size_t done_ = 0;
  std::map<std::pair<std::size_t, std::string>, std::optional<double>> wholes_;
};

}  // namespace
}  // namespace sweep

bool SweepResult::meets_limits() const {
  return std::ranges::all_of(
      limits, [](const LimitCheck& limit) { return limit.outcome == LimitCheck::Outcome::met; });
}

std::vector<SweepCell> list_sweep(const SweepOptions& options) {
  return sweep::SweepDriver(options).list();
}

SweepResult run_sweep(const SweepOptions& options, const SweepWatch& watch) {
  return sweep::SweepDriver(options).run(watch);
}

}  // namespace weir
