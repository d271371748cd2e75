/// A plan, read and checked: sections, each expanded into the cells of its matrix.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weir/clock.hpp>

#include "sweep/commands.hpp"
#include "sweep/limits.hpp"
#include "sweep/toml.hpp"

namespace weir::sweep {

/// Cells times their repeats.
inline constexpr std::uint64_t max_runs = 10'000;

/// Values of options or placeholders, each under its key.
using Settings = std::vector<Node>;
const Node* find_setting(const Settings& settings, std::string_view key);

/// One dimension of a matrix. A cell takes one choice from each.
using Axis = std::vector<Settings>;

/// What rates in percent are shares of.
struct Reference {
  std::string section;
  std::string metric;
  Place place;
};

struct Section {
  std::string name;
  Place place;
  /// Null if it runs `program`.
  const MeasuringCommand* command = nullptr;
  /// Arguments, with their placeholders.
  std::vector<Node> program;
  std::vector<Axis> axes;
  /// A cell that has all the values of one of these is left out.
  std::vector<Settings> excluded;
  std::uint64_t repeats = 1;
  /// How often an invalid run is taken again.
  std::uint64_t retries = 1;
  std::optional<Seconds> timeout;
  Place timeout_place;
  std::optional<Seconds> expected;
  std::optional<Reference> reference;
  std::vector<Limit> limits;
};

struct Cell {
  /// Indexes into the plan.
  std::size_t section = 0;
  std::optional<std::size_t> reference_cell;
  /// The section's name, and the values that set this cell apart: "sizes/transport:udp/size:64".
  std::string name;
  Settings settings;
  Seconds expected{};
};

struct Plan {
  std::vector<Section> sections;
  std::vector<Cell> cells;
  /// What stands for each host and address in an anonymous result; otherwise empty.
  Keyed<std::string> aliases;

  [[nodiscard]] const Section& section_of(const Cell& cell) const { return sections[cell.section]; }
  /// The settings as a result may show them.
  [[nodiscard]] Settings shown(Settings settings) const;
};

/// Throws InputError, with file and line, for anything that would keep a cell from running.
Plan read_plan(const Sources& sources, bool anonymous = false);

/// Whether an anonymous result must leave the file out.
bool names_hosts(const Source& source);

/// The same for plans that measure the same, whatever their comments and line ends.
std::string fingerprint(const Plan& plan);

}  // namespace weir::sweep
