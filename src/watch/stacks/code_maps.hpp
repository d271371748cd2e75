/// Which file's code lies where, in each process.
#pragma once

#include <map>

#include "watch/stacks/code_file.hpp"

namespace weir::watch {

struct CodePlace {
  /// Null outside all known code.
  CodeFile* file = nullptr;
  std::uint64_t address = 0;

  bool operator==(const CodePlace&) const = default;
};

struct CodeMapping {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
  std::string_view path;
};

class CodeMaps {
 public:
  /// It takes the place of whatever lay there.
  void add(int process, const CodeMapping& mapping);
  /// In place of all that was known of it.
  void read_from_proc(int process);
  void copy(int parent, int child) { processes_[child] = processes_[parent]; }
  void forget(int process) { processes_.erase(process); }

  [[nodiscard]] CodePlace place_of(int process, std::uint64_t address) const;

 private:
  struct Range {
    std::uint64_t start = 0;
    std::uint64_t offset = 0;
    CodeFile* file = nullptr;
  };

  CodeFile& file_for(int process, const CodeMapping& mapping);

  /// By their ends.
  std::unordered_map<int, std::map<std::uint64_t, Range>> processes_;
  /// By device, inode and time of change; or, if they cannot be read, by name.
  std::map<std::string, CodeFile> files_;
};

}  // namespace weir::watch
