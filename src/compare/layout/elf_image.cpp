#include "compare/layout/elf_image.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/format.h>

#include "core/descriptor.hpp"
#include "watch/stacks/elfutils.hpp"

namespace weir::compare::layout {
namespace {

/// Relative operands reach no further.
constexpr ImageAddress furthest_code = ImageAddress{1} << 31U;

const watch::Elfutils& libelf() { return *watch::elfutils(); }

template <class T>
std::span<const T> entries_of(Elf_Scn* section) {
  const Elf_Data* data = libelf().elf_getdata(section, nullptr);
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const T*>(data->d_buf), data->d_size / sizeof(T)};
}

template <class T>
std::optional<T> first_of(ImageBytes bytes) {
  if (bytes.size() < sizeof(T)) return std::nullopt;
  T value{};
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

std::string_view string_in(Elf* file, std::size_t table, std::size_t offset) {
  const char* text = libelf().elf_strptr(file, table, offset);
  return text != nullptr ? text : "";
}

bool has_address(const Elf64_Sym& symbol) {
  return symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
         ELF64_ST_TYPE(symbol.st_info) != STT_TLS;
}

void add_symbols(ElfImage& image, Elf* file, Elf_Scn* table, const Elf64_Shdr& header) {
  for (const Elf64_Sym& symbol : entries_of<Elf64_Sym>(table)) {
    if (!has_address(symbol) || symbol.st_size == 0) continue;
    if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) {
      ImageAddress& end = image.objects[symbol.st_value];
      end = std::max(end, symbol.st_value + symbol.st_size);
    }
    if (header.sh_type == SHT_DYNSYM) {
      image.exports[string_in(file, header.sh_link, symbol.st_name)] = symbol.st_value;
    }
  }
}

void add_slots(ElfImage& image, Elf* file, Elf_Scn* table, const Elf64_Shdr& header) {
  Elf_Scn* symbol_table = libelf().elf_getscn(file, header.sh_link);
  const std::span symbols = entries_of<Elf64_Sym>(symbol_table);
  for (const Elf64_Rela& relocation : entries_of<Elf64_Rela>(table)) {
    const std::size_t type = ELF64_R_TYPE(relocation.r_info);
    const std::size_t index = ELF64_R_SYM(relocation.r_info);
    const auto addend = static_cast<ImageAddress>(relocation.r_addend);
    PointerSlot slot{.addend = relocation.r_addend};
    if (type == R_X86_64_RELATIVE || type == R_X86_64_IRELATIVE) {
      slot = {.target = addend};
    } else if (index < symbols.size()) {
      slot.symbol =
          string_in(file, libelf().elf64_getshdr(symbol_table)->sh_link, symbols[index].st_name);
      if (has_address(symbols[index])) slot.target = symbols[index].st_value + addend;
    }
    if (type != R_X86_64_COPY && type != R_X86_64_NONE) image.slots[relocation.r_offset] = slot;
  }
}

ImageSection section_of(std::string_view name, const Elf64_Shdr& header, ImageBytes bytes) {
  return {.name = name,
          .start = header.sh_addr,
          .end = header.sh_addr + header.sh_size,
          .alignment = header.sh_addralign,
          .is_code = (header.sh_flags & SHF_EXECINSTR) != 0,
          .is_writable = (header.sh_flags & SHF_WRITE) != 0 && !name.starts_with(".got") &&
                         !name.starts_with(".data.rel.ro"),
          .bytes = bytes};
}

}  // namespace

ElfImage::ElfImage(const std::string& path) {
  const auto refuse = [&](std::string_view what) {
    return CannotTell{fmt::format("{} {}", path, what)};
  };
  if (watch::elfutils() == nullptr) throw CannotTell{"libdw is not installed"};
  const Descriptor descriptor{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  file_.reset(libelf().elf_begin(descriptor.get(), ELF_C_READ, nullptr), libelf().elf_end);
  Elf* file = file_.get();
  // All of it is read now, as a build may replace the file.
  const bool is_read = file != nullptr && libelf().elf_cntl(file, ELF_C_FDREAD) == 0;
  const Elf64_Ehdr* head = is_read ? libelf().elf64_getehdr(file) : nullptr;
  if (head == nullptr || head->e_machine != EM_X86_64) throw refuse("is no code for x86-64");
  if (head->e_type != ET_DYN) throw refuse("was not linked with -pie");
  entry = head->e_entry;

  std::size_t names = 0;
  libelf().elf_getshdrstrndx(file, &names);
  std::vector<ImageBytes> packed_slots;
  for (Elf_Scn* one = nullptr; (one = libelf().elf_nextscn(file, one)) != nullptr;) {
    const Elf64_Shdr* header = libelf().elf64_getshdr(one);
    if (header == nullptr) throw refuse("is damaged");
    const std::uint32_t type = header->sh_type;
    if (type == SHT_SYMTAB || type == SHT_DYNSYM) add_symbols(*this, file, one, *header);
    if ((header->sh_flags & SHF_ALLOC) == 0 || header->sh_size == 0) continue;
    const ImageBytes bytes = entries_of<std::uint8_t>(one);
    if (type == SHT_RELA) add_slots(*this, file, one, *header);
    if (type == SHT_RELR) packed_slots.push_back(bytes);
    if ((header->sh_flags & SHF_TLS) != 0) {
      if (!bytes.empty()) thread_data = bytes;
      continue;
    }
    sections.push_back(section_of(string_in(file, names, header->sh_name), *header, bytes));
    if (sections.back().is_code) code_bias = header->sh_addr - header->sh_offset;
  }
  std::ranges::sort(sections, {}, &ImageSection::start);
  ImageAddress last_end = 0;
  for (const ImageSection& section : sections) {
    const bool is_in_order =
        section.start >= std::exchange(last_end, section.end) && section.end > section.start;
    if (!is_in_order || (section.is_code && section.end > furthest_code))
      throw refuse("is damaged");
  }
  for (const ImageBytes table : packed_slots) add_packed_slots(table);
  const auto index = std::ranges::find(sections, ".eh_frame_hdr", &ImageSection::name);
  if (index != sections.end()) add_frames(*index);
  if (frames.empty()) throw refuse("has no table of its functions");
}

// An even entry is a slot's address, and an odd one has a bit for each of the next 63.
void ElfImage::add_packed_slots(ImageBytes table) {
  constexpr ImageAddress size = sizeof(ImageAddress);
  const auto add = [&](ImageAddress slot) {
    slots[slot] = {.target = first_of<ImageAddress>(bytes_at(slot))};
  };
  ImageAddress next = 0;
  for (; const auto word = first_of<ImageAddress>(table); table = table.subspan(size)) {
    if (*word % 2 == 0) {
      add(*word);
      next = *word + size;
      continue;
    }
    for (unsigned bit = 1; bit < 64; ++bit, next += size) {
      if ((*word >> bit & 1U) != 0) add(next);
    }
  }
}

void ElfImage::add_frames(const ImageSection& index) {
  // The version, and the encodings that all linkers use: each field is a 32-bit offset or count.
  constexpr std::array<std::uint8_t, 4> usual{1, 0x1b, 0x03, 0x3b};
  constexpr ImageAddress table_offset = 12;
  constexpr ImageAddress start_offset = 8;
  if (first_of<std::array<std::uint8_t, 4>>(index.bytes) != usual) return;
  const auto offset_at = [&](ImageAddress at) {
    return static_cast<ImageAddress>(word_at(at).value_or(0));
  };
  for (ImageAddress row = index.start + table_offset; row + 8 <= index.end; row += 8) {
    const ImageAddress start = index.start + offset_at(row);
    const ImageAddress field = index.start + offset_at(row + 4) + start_offset;
    // Code without such an entry counts as always run.
    if (field + offset_at(field) != start || word_at(field + 4) <= 0) continue;
    frames[start] = start + offset_at(field + 4);
  }
}

const ImageSection* ElfImage::section_at(ImageAddress address) const {
  const auto after = std::ranges::upper_bound(sections, address, {}, &ImageSection::start);
  if (after == sections.begin() || address >= std::prev(after)->end) return nullptr;
  return &*std::prev(after);
}

ImageBytes ElfImage::bytes_at(ImageAddress address) const {
  const ImageSection* section = section_at(address);
  if (section == nullptr || address - section->start >= section->bytes.size()) return {};
  return section->bytes.subspan(address - section->start);
}

std::optional<std::int32_t> ElfImage::word_at(ImageAddress address) const {
  return first_of<std::int32_t>(bytes_at(address));
}

}  // namespace weir::compare::layout
