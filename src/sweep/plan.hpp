/// A plan, read and checked: sections, each expanded into the cells of its matrix.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weir/clock.hpp>

#include "host/credentials/masks.hpp"
#include "sweep/commands.hpp"
#include "sweep/limits.hpp"
#include "sweep/toml.hpp"

namespace weir::sweep {

/// Cells times their repeats.
inline constexpr std::uint64_t max_runs = 10'000;

/// Values of options or placeholders, each under its key.
using PlanValues = std::vector<PlanValue>;
const PlanValue* find_setting(const PlanValues& settings, std::string_view key);

/// One dimension of a matrix. A cell takes one choice from each.
using Dimension = std::vector<PlanValues>;

/// What rates in percent are shares of.
struct Reference {
  std::string section;
  std::string metric;
  PlanLine place;
};

struct PlanSection {
  std::string name;
  PlanLine place;
  /// Null if it runs `program`.
  const MeasuringCommand* command = nullptr;
  /// Arguments, with their placeholders.
  std::vector<PlanValue> program;
  std::vector<Dimension> axes;
  /// A cell that has all the values of one of these is left out.
  std::vector<PlanValues> excluded;
  std::uint64_t repeats = 1;
  /// How often an invalid run is taken again.
  std::uint64_t retries = 1;
  std::optional<Seconds> timeout;
  PlanLine timeout_place;
  std::optional<Seconds> expected;
  std::optional<Reference> reference;
  std::vector<MetricLimit> limits;
};

struct PlanCell {
  /// Indexes into the plan.
  std::size_t section = 0;
  std::optional<std::size_t> reference_cell;
  /// The section's name, and the values that set this cell apart: "sizes/transport:udp/size:64".
  std::string name;
  PlanValues settings;
  Seconds expected{};
};

struct SweepPlan {
  std::vector<PlanSection> sections;
  std::vector<PlanCell> cells;
  /// What stands for each value that names a host or a user in an anonymous result; otherwise
  /// empty.
  Keyed<std::string> aliases;
  /// They know the credentials of all cells.
  host::CredentialMasks masks;

  [[nodiscard]] const PlanSection& section_of(const PlanCell& cell) const {
    return sections[cell.section];
  }
  /// The settings as a result may show them.
  [[nodiscard]] PlanValues shown(PlanValues settings) const;
  /// The same for the command of a cell that has these settings.
  [[nodiscard]] std::vector<std::string> shown_command(const PlanCell& cell,
                                                       const PlanValues& settings,
                                                       std::uint64_t repeat = 0) const;
};

/// A key in a section overrides one at the top of either file; otherwise the site file wins.
std::vector<PlanSection> read_sections(const PlanFiles& sources);
/// Throws InputError, with file and line, for anything that would keep a cell from running.
SweepPlan read_plan(const PlanFiles& sources, bool anonymous = false);

/// Whether an anonymous result must leave the text, or the file, out.
bool names_user(const std::string& text);
bool names_anyone(const PlanFile& source);
/// Whether any result must.
bool holds_credentials(const PlanFile& source, const SweepPlan& plan);

/// The same for plans that measure the same, whatever their comments and line ends. It is
/// stored, so it covers credentials only by their masks.
std::string fingerprint(const SweepPlan& plan);

}  // namespace weir::sweep
