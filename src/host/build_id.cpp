#include "host/build_id.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/executable.hpp"

namespace weir::host {
namespace {

std::string build_id_in(std::span<const unsigned char> notes, std::size_t alignment) {
  const auto aligned = [=](std::size_t at) { return (at + alignment - 1) / alignment * alignment; };
  for (std::size_t at = 0; at + sizeof(Elf64_Nhdr) <= notes.size();) {
    Elf64_Nhdr note{};
    std::memcpy(&note, &notes[at], sizeof note);
    const std::size_t value = aligned(at + sizeof note + note.n_namesz);
    if (value + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
        std::memcmp(&notes[at + sizeof note], ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
      return fmt::format("{:02x}", fmt::join(notes.subspan(value, note.n_descsz), ""));
    }
    at = aligned(value + note.n_descsz);
  }
  return "";
}

}  // namespace

std::string build_id() {
  const dl_phdr_info program = loaded_executable();
  for (const Elf64_Phdr& segment : std::span{program.dlpi_phdr, program.dlpi_phnum}) {
    if (segment.p_type != PT_NOTE) continue;
    const auto* notes = reinterpret_cast<const unsigned char*>(program.dlpi_addr + segment.p_vaddr);
    std::string id =
        build_id_in({notes, segment.p_memsz}, std::max<std::size_t>(segment.p_align, 4));
    if (!id.empty()) return id;
  }
  return "";
}

}  // namespace weir::host
