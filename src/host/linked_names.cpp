#include "host/linked_names.hpp"

#include "host/executable.hpp"

namespace weir::host {

std::string_view linked_names() {
  const dl_phdr_info program = loaded_executable();
  Elf64_Addr table = 0;
  std::size_t size = 0;
  for (const Elf64_Phdr& segment : std::span{program.dlpi_phdr, program.dlpi_phnum}) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entry = reinterpret_cast<const Elf64_Dyn*>(program.dlpi_addr + segment.p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_STRTAB) table = entry->d_un.d_ptr;
      if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
    }
  }
  // The loader has relocated the address, unless the segment is read-only.
  if (table < program.dlpi_addr) table += program.dlpi_addr;
  return {reinterpret_cast<const char*>(table), size};
}

}  // namespace weir::host
