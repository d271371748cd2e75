#include "watch/stacks/code_maps.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <fmt/format.h>

#include "core/text.hpp"
#include "host/kernel_file.hpp"

namespace weir::watch {
namespace {

/// Each holds a descriptor, and its tables. Code in further ones has no names.
constexpr std::size_t most_code_files = 2000;

/// The kernel gives every process the same one, so this process's will do.
Descriptor copy_of_vdso() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  Descriptor copy{memfd_create("vdso", MFD_CLOEXEC)};
  if (header == nullptr) return {};
  const std::size_t size = header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize;
  return write(copy.get(), header, size) > 0 ? std::move(copy) : Descriptor{};
}

/// The very file, which takes privilege; else the one of that name where the process is, and here.
Descriptor open_mapped(int process, const CodeMapping& mapping) {
  if (!mapping.path.starts_with('/') || mapping.path.starts_with("//")) return {};
  for (const std::string& path :
       {fmt::format("/proc/{}/map_files/{:x}-{:x}", process, mapping.start,
                    mapping.start + mapping.size),
        fmt::format("/proc/{}/root{}", process, mapping.path), std::string{mapping.path}}) {
    // To open a device may do something.
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    if (Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)}) return file;
  }
  return {};
}

}  // namespace

CodeFile& CodeMaps::file_for(int process, const CodeMapping& mapping) {
  const bool is_anonymous = mapping.path.empty() || mapping.path.starts_with("//");
  std::string path{is_anonymous ? "[generated code]" : mapping.path};
  Descriptor file = open_mapped(process, mapping);
  struct stat status {};
  std::string key = fstat(file.get(), &status) != 0
                        ? path
                        : fmt::format("{} {} {} {}", status.st_dev, status.st_ino,
                                      status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  if (!files_.contains(key) && files_.size() >= most_code_files) {
    key = path = "[further files]";
    file = {};
  }
  if (const auto known = files_.find(key); known != files_.end()) return known->second;
  if (path == "[vdso]") file = copy_of_vdso();
  return files_.try_emplace(key, path, ElfFile::open(std::move(file))).first->second;
}

void CodeMaps::add(int process, const CodeMapping& mapping) {
  CodeFile& file = file_for(process, mapping);
  auto& ranges = processes_[process];
  const std::uint64_t end = mapping.start + mapping.size;
  for (auto old = ranges.upper_bound(mapping.start);
       old != ranges.end() && old->second.start < end;) {
    Range& range = old->second;
    if (range.start < mapping.start) ranges[mapping.start] = range;
    if (old->first > end) {
      range = {end, range.offset + end - range.start, range.file};
      break;
    }
    old = ranges.erase(old);
  }
  ranges[end] = {mapping.start, mapping.offset, &file};
}

void CodeMaps::read_from_proc(int process) {
  const std::string text =
      host::read_kernel_file(fmt::format("/proc/{}/maps", process)).value_or("");
  if (!text.empty()) forget(process);
  const auto hex = [](std::string_view word) {
    return parse_number<std::uint64_t>(word, 16).value_or(0);
  };
  for (const std::string_view line : split(text, "\n")) {
    // The addresses, the permissions, the offset, the device, the inode and any path.
    const std::vector<std::string_view> words = split(line);
    if (words.size() < 5 || words[1].find('x') == std::string_view::npos) continue;
    const std::size_t dash = words[0].find('-');
    const std::uint64_t start = hex(words[0].substr(0, dash));
    add(process, {start, hex(words[0].substr(dash + 1)) - start, hex(words[2]),
                  words.size() > 5 ? std::string_view{words[5].begin(), line.end()} : ""});
  }
}

CodePlace CodeMaps::place_of(int process, std::uint64_t address) const {
  const auto ranges = processes_.find(process);
  if (ranges == processes_.end()) return {};
  const auto found = ranges->second.upper_bound(address);
  if (found == ranges->second.end() || address < found->second.start) return {};
  const Range& range = found->second;
  return {range.file, range.file->address_at(address - range.start + range.offset)};
}

}  // namespace weir::watch
