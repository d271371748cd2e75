#include "sweep/program_files.hpp"

#include <sodium.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/text.hpp"
#include "host/process.hpp"
#include "sweep/command_line.hpp"

namespace weir::sweep {
namespace {

namespace fs = std::filesystem;

/// Code that need not be marked executable.
bool is_script(const fs::path& file) {
  return has_word(".bash .jar .jl .js .lua .php .pl .py .R .rb .sh .so", file.extension().native());
}

/// Empty unless the word names a script, or a program here or on PATH.
std::string code_file_of(const std::string& word) {
  std::error_code ignored;
  if (!fs::is_regular_file(word, ignored)) return host::find_program(word);
  return is_script(word) || ::access(word.c_str(), X_OK) == 0 ? word : "";
}

std::string digest_of(const std::string& path) {
  crypto_generichash_state state{};
  std::array<unsigned char, crypto_generichash_BYTES> digest{};
  crypto_generichash_init(&state, nullptr, 0, digest.size());
  std::ifstream file(path, std::ios::binary);
  for (std::array<char, 1 << 16> piece{}; file.read(piece.data(), piece.size()).gcount() > 0;) {
    crypto_generichash_update(&state, reinterpret_cast<const unsigned char*>(piece.data()),
                              static_cast<std::size_t>(file.gcount()));
  }
  crypto_generichash_final(&state, digest.data(), digest.size());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

/// A rebuild often changes only a shared library. The system's own are left out.
std::vector<std::string> libraries_of(const std::string& path) {
  const auto is_systems = [](std::string_view file) {
    return file.starts_with("/lib") || file.starts_with("/usr/lib") || file.starts_with("/bin/") ||
           file.starts_with("/usr/bin/");
  };
  std::vector<std::string> libraries;
  if (is_systems(path) || is_script(path)) return libraries;
  const std::string listed = host::run_process({.arguments = {"ldd", "--", path}}).output;
  // "libsort.so => /home/me/build/libsort.so (0x00007f5c4a200000)"
  for (std::string_view line : split(listed, "\n")) {
    const std::size_t arrow = line.find("=> /");
    if (arrow == std::string_view::npos) continue;
    line = line.substr(0, line.rfind(" (")).substr(arrow + 3);
    if (!is_systems(line)) libraries.emplace_back(line);
  }
  return libraries;
}

}  // namespace

ProgramFiles::ProgramFiles(const SweepPlan& plan) : paths_of_cells_(plan.cells.size()) {
  std::map<std::string, std::string> known_words;
  for (std::size_t index = 0; index < plan.cells.size(); ++index) {
    const PlanCell& cell = plan.cells[index];
    if (plan.section_of(cell).command != nullptr) continue;
    const auto take = [&](std::string_view word, bool is_program) {
      const auto [known, is_new] = known_words.try_emplace(std::string{word});
      if (is_new) known->second = code_file_of(known->first);
      if (!known->second.empty()) add(index, known->second, is_program);
    };
    const std::vector<std::string> words = command_line(plan.section_of(cell), cell.settings, 0);
    add(index, host::find_program(words.front()), true);
    for (std::size_t at = 1; at < words.size(); ++at) {
      // As in "taskset -c 2 ./bench" and "luajit bench.lua", but not "cc -o ./bench".
      const bool looks_run = is_script(words[at]) || words[at].find('/') != std::string::npos;
      take(words[at], looks_run && words[at - 1] != "-o");
      for (const auto part : split(words[at], " \t\n;|&()<>\"'=")) take(part, false);
    }
  }
}

void ProgramFiles::add(std::size_t cell, const std::string& path, bool is_program) {
  const auto [place, is_new] = files_.try_emplace(path);
  CodeFile& file = place->second;
  std::error_code ignored;
  if (is_new)
    file = {fs::last_write_time(path, ignored), digest_of(path), false, libraries_of(path)};
  file.is_program = file.is_program || is_program;
  if (!paths_of_cells_[cell].insert(path).second) return;
  for (const std::string& library : file.libraries) add(cell, library, is_program);
}

Digests ProgramFiles::digests() const {
  Digests all;
  for (const auto& [path, file] : files_) all.insert(file.digest);
  return all;
}

std::string ProgramFiles::change_since(const Digests& earlier) const {
  if (std::ranges::includes(digests(), earlier)) return "";
  for (const auto& [path, file] : files_) {
    if (!earlier.contains(file.digest)) return fmt::format("the program \"{}\" has changed", path);
  }
  return "a program or script that it ran has changed, or is gone";
}

bool ProgramFiles::recheck(std::size_t cell, Digests& watched) {
  const std::size_t before = watched.size();
  for (const std::string& path : paths_of_cells_[cell]) {
    CodeFile& file = files_.at(path);
    std::error_code ignored;
    const auto written = fs::last_write_time(path, ignored);
    const auto recorded = watched.find(file.digest);
    if (std::exchange(file.written, written) == written || digest_of(path) == file.digest) continue;
    if (file.is_program) {
      throw MeasureError(fmt::format("the program \"{}\" changed while the sweep ran", path));
    }
    if (recorded != watched.end()) watched.erase(recorded);
    file.digest.clear();
  }
  return watched.size() < before;
}

}  // namespace weir::sweep
