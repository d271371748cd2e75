/// From iperf3's settings to a plan for the engine, and back. Pure functions.
#pragma once

#include "link/iperf3/wire.hpp"
#include "link/session/planning.hpp"

namespace weir::link::iperf3 {

/// What one end adds to the settings.
struct EndChoices {
  Side side = Side::client;
  /// Its senders stop after this, with the omitted part, unless they have a count or are told to.
  Seconds longest{};
  std::optional<std::uint64_t> cpu;
};

/// Throws InputError.
Plan plan_test(const TestSettings& settings, const EndChoices& end, const Path& path);

/// For a plan from plan_against_server().
TestSettings settings_of(const Plan& plan);

}  // namespace weir::link::iperf3
