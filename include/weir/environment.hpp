/// What a result records about the machine that it was taken on. docs/environment.md lists the
/// keys.
///
///     const weir::Fields here = weir::environment();
///     for (const auto& [problem, fix] : weir::environment_advice(here)) warn(problem, fix);
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weir/value.hpp>

namespace weir {

struct Result;

/// Weir's version: "0.1.0".
std::string_view version();

/// The machine as it is now, seen from the calling thread's network namespace. It changes nothing,
/// runs no program and holds no environment variables or tokens. What is missing or forbidden is
/// `{"absent": "reason"}`. Of a great many network interfaces only some are described, and
/// `interface` is always among them.
Fields environment(std::string_view interface = {});

/// A setting that will hurt a measurement.
struct Advice {
  std::string problem;  ///< Whole sentences.
  std::string fix;      ///< A shell command, to be run on the machine that has the problem.
};

/// This and describe_environment() take fields of any shape, and give text that is harmless on a
/// terminal. They cover the server of a link too, where it differs.
std::vector<Advice> environment_advice(const Fields& environment);

/// A summary for people, which ends with the advice.
std::string describe_environment(const Fields& environment);

/// Puts "REDACTED-" and a tag in place of each password and token in the result's texts. Results
/// that hold commands or a program's own names come so; call it on one that you made or added to.
void mask_credentials(Result& result);

/// Takes host and user names, home folders, addresses and hardware identifiers out of the
/// environment and the runs. In text they become "host-1", "user-1", "address-1" and so on, so that
/// different ones stay different.
void anonymise(Result& result);

}  // namespace weir
