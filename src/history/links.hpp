/// Notes how a build links its programs, so that they can be linked again with their code
/// elsewhere. GCC and Clang look for the linker in COMPILER_PATH first, where a script stands in.
#pragma once

#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "host/process.hpp"

namespace weir::history {

namespace fs = std::filesystem;

/// Prepares an empty folder for the notes, and gives the variables that the build needs.
std::vector<std::string> watch_links(const fs::path& notes);

struct NotedLink {
  fs::path notes;
  /// The linker, with its folder and variables but no arguments.
  host::ProcessOptions linker;
  std::vector<std::string> arguments;
  /// The file that it made, or a copy of that.
  fs::path output;
  Seconds took{};

  /// What links it to `other`, with unused bytes of random lengths between its objects.
  [[nodiscard]] host::ProcessOptions padded(const fs::path& other, std::mt19937 random) const;
};

/// After the build: the links that made this program, and the shared libraries beside it. None if
/// they were not seen, or if there is no assembler for the padding.
std::vector<NotedLink> links_of(const fs::path& program, const fs::path& notes);

}  // namespace weir::history
