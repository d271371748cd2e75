#include "watch/stacks/elf_file.hpp"

#include <dwarf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstring>
#include <filesystem>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace weir::watch {
namespace {

/// Where an inlined call stands in its caller.
SourceLine call_site_of(const Elfutils& library, Dwarf_Die& unit, Dwarf_Die& inlined) {
  const auto number = [&](unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    library.dwarf_formudata(library.dwarf_attr(&inlined, name, &attribute), &value);
    return value;
  };
  Dwarf_Files* files = nullptr;
  library.dwarf_getsrcfiles(&unit, &files, nullptr);
  const char* file = library.dwarf_filesrc(files, number(DW_AT_call_file), nullptr, nullptr);
  return {"", file != nullptr ? file : "", static_cast<int>(number(DW_AT_call_line))};
}

/// The scopes in `outer` around an address, the innermost first. libdw's own search does not enter
/// namespaces, where Clang puts functions.
std::vector<Dwarf_Die> scopes_at(const Elfutils& library, Dwarf_Die& outer, std::uint64_t address,
                                 int depth = 0) {
  constexpr int deepest = 500;
  if (depth > deepest) return {};
  Dwarf_Die scope;
  for (int end = library.dwarf_child(&outer, &scope); end == 0;
       end = library.dwarf_siblingof(&scope, &scope)) {
    const bool holds = library.dwarf_haspc(&scope, address) > 0;
    if (!holds && library.dwarf_tag(&scope) != DW_TAG_namespace) continue;
    std::vector<Dwarf_Die> scopes = scopes_at(library, scope, address, depth + 1);
    if (holds) scopes.push_back(scope);
    if (!scopes.empty()) return scopes;
  }
  return {};
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(Descriptor file) {
  struct stat status {};
  if (elfutils() == nullptr || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return nullptr;
  }
  Elf* const elf = elfutils()->elf_begin(file.get(), ELF_C_READ, nullptr);
  if (elf == nullptr) return nullptr;
  auto opened = std::make_unique<ElfFile>(std::move(file), elf);
  if (opened->segments_.empty()) opened.reset();
  return opened;
}

ElfFile::ElfFile(Descriptor file, Elf* elf) : file_(std::move(file)), elf_(elf) {
  std::size_t count = 0;
  library_.elf_getphdrnum(elf_, &count);
  GElf_Phdr segment;
  for (std::size_t index = 0; index < count; ++index) {
    if (library_.gelf_getphdr(elf_, static_cast<int>(index), &segment) == nullptr) break;
    segments_.push_back(segment);
  }
}

ElfFile::~ElfFile() {
  library_.dwarf_cfi_end(unwind_table_.value_or(nullptr));
  library_.dwarf_end(dwarf_.value_or(nullptr));
  library_.elf_end(elf_);
}

std::optional<std::uint64_t> ElfFile::address_at(std::uint64_t offset) const {
  for (const GElf_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
      return offset - segment.p_offset + segment.p_vaddr;
    }
  }
  return std::nullopt;
}

void ElfFile::read(std::uint64_t address, std::span<std::uint8_t> bytes) const {
  for (const GElf_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz) continue;
    const auto offset = static_cast<off_t>(address - segment.p_vaddr + segment.p_offset);
    if (pread(file_.get(), bytes.data(), bytes.size(), offset) >= 0) return;
  }
}

std::vector<Symbol> ElfFile::symbols() const {
  std::vector<Symbol> all;
  for (Elf_Scn* section = nullptr; (section = library_.elf_nextscn(elf_, section)) != nullptr;) {
    GElf_Shdr header;
    if (library_.gelf_getshdr(section, &header) == nullptr) continue;
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* const data = library_.elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int index = 0; library_.gelf_getsym(data, index, &symbol) != nullptr; ++index) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
      const char* name = library_.elf_strptr(elf_, header.sh_link, symbol.st_name);
      if (name != nullptr && *name != '\0') all.push_back({symbol.st_value, symbol.st_size, name});
    }
  }
  return all;
}

std::vector<std::uint64_t> ElfFile::function_starts() const {
  // Every linker writes the index in this form: the header, a pointer, a count, and pairs of a
  // function and its entry, which are 32-bit distances from the index.
  constexpr std::array<std::uint8_t, 4> usual_header{
      1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4};
  constexpr std::size_t first_pair = 3;
  constexpr std::uint64_t largest_index = 64 << 20;
  std::vector<std::uint64_t> starts;
  for (const GElf_Phdr& segment : segments_) {
    if (segment.p_type != PT_GNU_EH_FRAME || segment.p_filesz > largest_index) continue;
    std::vector<std::int32_t> words(segment.p_filesz / sizeof(std::int32_t));
    read(segment.p_vaddr,
         {reinterpret_cast<std::uint8_t*>(words.data()), words.size() * sizeof(std::int32_t)});
    if (words.empty() || std::memcmp(words.data(), usual_header.data(), 4) != 0) continue;
    for (std::size_t at = first_pair; at < words.size(); at += 2) {
      starts.push_back(segment.p_vaddr + static_cast<std::uint64_t>(words[at]));
    }
  }
  return starts;
}

std::string ElfFile::build_id() const {
  const void* id = nullptr;
  const ssize_t size = library_.dwelf_elf_gnu_build_id(elf_, &id);
  if (size <= 0) return "";
  const auto* bytes = static_cast<const std::uint8_t*>(id);
  return fmt::format("{:02x}", fmt::join(bytes, bytes + size, ""));
}

std::unique_ptr<ElfFile> ElfFile::find_debug_file(const std::string& path) const {
  const std::string id = build_id();
  std::vector<std::string> places;
  if (id.size() > 2) {
    places.push_back(
        fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2)));
  }
  GElf_Word checksum = 0;
  if (const char* link = library_.dwelf_elf_gnu_debuglink(elf_, &checksum)) {
    const std::string folder = std::filesystem::path{path}.parent_path();
    for (const std::string& place : {folder, folder + "/.debug", "/usr/lib/debug" + folder}) {
      places.push_back(place + '/' + link);
    }
  }
  for (const std::string& place : places) {
    if (place == path) continue;
    auto found = open(Descriptor{::open(place.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)});
    if (found && found->build_id() == id) return found;
  }
  return nullptr;
}

Dwarf* ElfFile::dwarf() {
  if (!dwarf_) dwarf_ = library_.dwarf_begin_elf(elf_, DWARF_C_READ, nullptr);
  return *dwarf_;
}

Dwarf_CFI* ElfFile::unwind_table() {
  if (!unwind_table_) unwind_table_ = library_.dwarf_getcfi_elf(elf_);
  return *unwind_table_;
}

Dwarf_CFI* ElfFile::debug_unwind_table() { return library_.dwarf_getcfi(dwarf()); }

bool ElfFile::find_unit(std::uint64_t address, Dwarf_Die& unit) {
  if (dwarf() == nullptr) return false;
  if (library_.dwarf_addrdie(dwarf(), address, &unit) != nullptr) return true;
  // Clang writes no index of addresses.
  Dwarf_CU* next = nullptr;
  while (library_.dwarf_get_units(dwarf(), next, &next, nullptr, nullptr, &unit, nullptr) == 0) {
    if (library_.dwarf_haspc(&unit, address) > 0) return true;
  }
  return false;
}

std::vector<SourceLine> ElfFile::lines_at(std::uint64_t address) {
  Dwarf_Die unit;
  if (!find_unit(address, unit)) return {};
  Dwarf_Line* const row = library_.dwarf_getsrc_die(&unit, address);
  const char* file = library_.dwarf_linesrc(row, nullptr, nullptr);
  if (file == nullptr) return {};
  std::vector<SourceLine> lines{{"", file}};
  library_.dwarf_lineno(row, &lines.back().line);
  for (Dwarf_Die& scope : scopes_at(library_, unit, address)) {
    const int tag = library_.dwarf_tag(&scope);
    if (tag == DW_TAG_subprogram) break;
    if (tag != DW_TAG_inlined_subroutine) continue;
    const char* name = library_.dwarf_diename(&scope);
    lines.back().function = name != nullptr ? name : "";
    lines.push_back(call_site_of(library_, unit, scope));
  }
  return lines;
}

}  // namespace weir::watch
