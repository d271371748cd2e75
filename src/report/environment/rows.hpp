/// Stored environments, as a report shows them. They come from files and servers, so these take
/// fields of any shape without throwing, and give text that is harmless on a terminal.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include <weir/environment.hpp>

namespace weir::report {

/// The system table: a label and a text for each row. Where the server of a link differs, rows such
/// as "Server CPU" follow. Google Benchmark's context, under `google_benchmark`, gives rows too.
std::vector<std::pair<std::string, std::string>> environment_rows(const Fields& environment);

struct Difference {
  /// "cpu.governor". An item of a list goes by its name: "network.interfaces.eth0.mtu".
  std::string key;
  /// One for each environment; empty where it has no such key.
  std::vector<std::string> values;
};

/// Leaves out what differs between any two captures, such as free memory. An object that only some
/// have is one difference, with the value "present".
std::vector<Difference> environment_differences(std::span<const Fields* const> environments);
/// True if that would find none, but quick enough for thousands of files.
bool is_same_system(const Fields& one, const Fields& other);

}  // namespace weir::report
