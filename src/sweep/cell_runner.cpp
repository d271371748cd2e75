#include "sweep/cell_runner.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <weir/environment.hpp>
#include <weir/report.hpp>

#include "host/plugin.hpp"
#include "host/process_ending.hpp"
#include "sweep/command_line.hpp"
#include "sweep/kind/keys.hpp"
#include "sweep/program_output.hpp"
#include "sweep/spelling.hpp"

namespace weir::sweep {
namespace {

using host::Ending;

/// Room for the ten million samples that a latency run may keep.
constexpr std::size_t max_own_output = std::size_t{512} << 20;

Seconds timeout_of(const PlanSection& section, const PlanCell& cell) {
  return section.timeout.value_or(std::chrono::minutes{10} + 10 * cell.expected);
}

Result failure(const PlanSection& section, std::string reason) {
  const std::string kind = section.command != nullptr ? section.command->name : "program";
  return {{}, {{kind, "", Status::failed, {std::move(reason)}}}};
}

Result read_child(const PlanSection& section, const host::ProcessResult& child,
                  const host::ProcessOptions& options) {
  // Weir's own statuses for an invalid or a failed run come with a document.
  const bool is_own = section.command != nullptr;
  if (child.ending != Ending::exited || (is_own ? child.output.empty() : child.code != 0)) {
    if (child.ending == Ending::exited && child.code == 1) {
      std::vector<Run> runs = read_failed_suite(child.output);
      if (!runs.empty()) return {{}, std::move(runs)};
    }
    return failure(section, host::describe_ending(child, options, "the plan's timeout key") +
                                host::last_words(child, options));
  }
  try {
    if (!is_own) return {{}, read_program_output(child.output)};
    Result result = from_json(child.output);
    if (result.runs.empty()) throw InputError("it has no run");
    return result;
  } catch (const InputError& error) {
    return failure(section, fmt::format("Its output gives no figures: {}.{}",
                                        as_clause(error.what()), host::last_words(child, options)));
  }
}

/// Keeps on record that the runs are not from the first attempt.
void note_attempts(Result& result, const std::vector<std::string>& reasons) {
  if (reasons.empty()) return;
  for (Run& run : result.runs) {
    sweep_keys().discarded_attempts.set(run, reasons);
    run.notes.push_back(fmt::format("This is attempt {}. The first was invalid: {}",
                                    reasons.size() + 1, reasons.front()));
  }
}

/// `settings` are the real ones, so that their hosts are known wherever they turn up.
void anonymise_cell(Result& result, const PlanValues& settings) {
  if (result.environment.find("host_name") == nullptr) {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    result.environment["host_name"] = name.data();
  }
  for (const char* key : {"host", "bind"}) {
    const PlanValue* setting = find_setting(settings, key);
    if (setting != nullptr && std::holds_alternative<std::string>(setting->scalar.data())) {
      result.environment[key] = Fields{{"host_name", setting->scalar}};
    }
  }
  anonymise(result);
}

Fields values_of(const PlanSection& section, const PlanValues& settings) {
  Fields values;
  for (const PlanValue& setting : settings) {
    values[section.command != nullptr ? canonical(setting.key) : setting.key] = setting.scalar;
  }
  return values;
}

void label(Run& run, const PlanSection& section, const PlanCell& cell, const Fields& values,
           bool alone) {
  if (section.command == nullptr) {
    run.name = run.name.empty() ? cell.name : cell.name + '/' + run.name;
    for (const auto& [key, value] : values) {
      if (run.parameters.find(key) == nullptr) run.parameters[key] = value;
    }
  } else {
    const std::string direction{Node{run.parameters}["direction"].string()};
    run.name = alone ? cell.name : cell.name + '/' + direction;
    // Anonymising numbers the hosts of each cell anew. The plan's aliases keep them apart.
    if (const auto host = Node{values}["host"].string(); !host.empty()) {
      run.parameters["host"] = host;
    }
  }
  const SweepKeys& keys = sweep_keys();
  keys.cell.set(run, {{keys.section.name, section.name}, {keys.values.name, values}});
}

}  // namespace

std::optional<Result> CellRunner::run(const CellRepeat& job, std::optional<double> whole) const {
  const PlanCell& cell = plan.cells[job.cell];
  const PlanSection& section = plan.section_of(cell);
  const PlanValues settings =
      whole ? resolve_shares(section, cell.settings, *whole) : cell.settings;

  host::ProcessOptions options = process;
  options.plain_numbers = true;
  options.timeout = timeout_of(section, cell);
  Result result;
  std::vector<std::string> command;
  std::vector<std::string> discarded;
  try {
    if (cell.reference_cell && !whole) {
      throw MeasureError(fmt::format("its rate is a share of {}, which gave no figure",
                                     plan.cells[*cell.reference_cell].name));
    }
    options.arguments = command_line(section, settings, job.repeat);
    command = plan.shown_command(cell, settings, job.repeat);
  } catch (const std::runtime_error& error) {
    // The plan was checked, but a token file can vanish since.
    result = failure(section, fmt::format("It was not run: {}.", error.what()));
  }
  if (section.command != nullptr && result.runs.empty()) {
    options.arguments.front() = executable;
    options.arguments.emplace_back("--json");
    options.max_output = max_own_output;
  }
  while (result.runs.empty()) {
    host::ProcessResult child = host::run_process(options);
    child.errors = plan.masks.masked(child.errors);
    if (options.interrupt != nullptr && *options.interrupt) return std::nullopt;
    result = read_child(section, child, options);
    for (Run& run : result.runs) run.process_id = child.process_id;
    const auto invalid = std::ranges::find(result.runs, Status::invalid, &Run::status);
    if (invalid == result.runs.end() || discarded.size() == section.retries) break;
    discarded.emplace_back(invalid->notes.empty() ? "" : invalid->notes.front());
    result = {};
  }
  note_attempts(result, discarded);

  for (Run& run : result.runs) {
    run.repeat = static_cast<std::int64_t>(job.repeat);
    if (!command.empty()) shared_details().command.set(run, command);
  }
  host::mask_credentials(result, plan.masks);
  if (anonymous) anonymise_cell(result, settings);
  const Fields values = values_of(section, plan.shown(cell.settings));
  for (Run& run : result.runs) label(run, section, cell, values, result.runs.size() == 1);

  const Value* server = result.environment.find("server");
  const bool is_elsewhere = server != nullptr && !Node{values}["host"].string().empty();
  return Result{is_elsewhere ? Fields{{"server", *server}} : Fields{}, std::move(result.runs)};
}

std::filesystem::path own_executable() {
  const std::filesystem::path folder = host::library_folder();
  for (const char* way : {WEIR_LIB_TO_BIN, "../bin"}) {
    std::filesystem::path file = host::find_program((folder / way / "weir").lexically_normal());
    if (!file.empty()) return file;
  }
  throw MeasureError(fmt::format(
      "cannot find the weir command near the library in \"{}\"; WEIR_BUILD_COMMAND=ON builds it",
      folder.string()));
}

}  // namespace weir::sweep
