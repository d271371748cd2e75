/// libdw and libelf. They are loaded when the first stack is wanted, so that a program that only
/// measures functions neither needs them nor pays for them at its start.
#pragma once

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>

namespace weir::watch {

// clang-format off
#define WEIR_ELFUTILS(EACH)                                                                       \
  EACH(elf_version) EACH(elf_begin) EACH(elf_end) EACH(elf_getphdrnum) EACH(gelf_getphdr)         \
  EACH(elf_nextscn) EACH(gelf_getshdr) EACH(elf_getdata) EACH(gelf_getsym) EACH(elf_strptr)       \
  EACH(elf_getscn) EACH(elf64_getshdr) EACH(elf_cntl) EACH(elf64_getehdr) EACH(elf_getshdrstrndx) \
  EACH(dwelf_elf_gnu_build_id) EACH(dwelf_elf_gnu_debuglink) EACH(dwarf_begin_elf)                \
  EACH(dwarf_end) EACH(dwarf_getcfi) EACH(dwarf_getcfi_elf) EACH(dwarf_cfi_end)                   \
  EACH(dwarf_cfi_addrframe) EACH(dwarf_frame_info) EACH(dwarf_frame_cfa)                          \
  EACH(dwarf_frame_register) EACH(dwarf_addrdie) EACH(dwarf_get_units) EACH(dwarf_haspc)          \
  EACH(dwarf_getsrc_die) EACH(dwarf_linesrc) EACH(dwarf_lineno) EACH(dwarf_child)                 \
  EACH(dwarf_siblingof) EACH(dwarf_tag) EACH(dwarf_diename) EACH(dwarf_attr)                      \
  EACH(dwarf_formudata) EACH(dwarf_getsrcfiles) EACH(dwarf_filesrc)
// clang-format on

struct Elfutils {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a member's name.
#define WEIR_POINTER(name) decltype(&::name) name = nullptr;
  WEIR_ELFUTILS(WEIR_POINTER)
#undef WEIR_POINTER
};

/// Null if they are not installed.
const Elfutils* elfutils();

}  // namespace weir::watch
