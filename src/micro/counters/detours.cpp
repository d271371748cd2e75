#include "micro/counters/detours.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

namespace weir::micro {
namespace {

#if defined(__x86_64__)
constexpr std::uint32_t call_slot = R_X86_64_JUMP_SLOT;
constexpr std::uint32_t address_slot = R_X86_64_GLOB_DAT;
constexpr std::uint32_t data_slot = R_X86_64_64;
#else
constexpr std::uint32_t call_slot = R_AARCH64_JUMP_SLOT;
constexpr std::uint32_t address_slot = R_AARCH64_GLOB_DAT;
constexpr std::uint32_t data_slot = R_AARCH64_ABS64;
#endif

/// `visit` returns whether to go on.
template <class Visit>
void for_each_object(Visit visit) {
  const auto call = [](dl_phdr_info* object, std::size_t, void* given) {
    return (*static_cast<Visit*>(given))(*object) ? 0 : 1;
  };
  dl_iterate_phdr(call, &visit);
}

/// The object that defines what is at `address`; null if that is only a stub.
link_map* definer_of(void* address) {
  Dl_info place{};
  void* symbol = nullptr;
  void* object = nullptr;
  if (dladdr1(address, &place, &symbol, RTLD_DL_SYMENT) == 0 ||
      (symbol != nullptr && static_cast<Elf64_Sym*>(symbol)->st_shndx == SHN_UNDEF)) {
    return nullptr;
  }
  dladdr1(address, &place, &object, RTLD_DL_LINKMAP);
  return static_cast<link_map*>(object);
}

}  // namespace

Definition find_definition(const char* symbol) {
  void* address = dlsym(RTLD_DEFAULT, symbol);
  if (address == nullptr) return {};
  if (const link_map* object = definer_of(address)) return {address, object->l_prev == nullptr};
  // A program that is not position-independent offers its own stub, which jumps through a slot.
  for (link_map* object = _r_debug.r_map->l_next; object != nullptr; object = object->l_next) {
    void* library = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    address = dlsym(library, symbol);
    dlclose(library);
    if (address != nullptr && definer_of(address) == object) return {address};
  }
  return {};
}

// Half as many jumps were often too few on Zen 5.
void forget_branch_targets() {
#if defined(__x86_64__)
  asm volatile(".fill 65536, 4, 0xcccc02eb");  // Each jumps over two bytes.
#else
  asm volatile(".rept 65536\n b . + 4\n .endr");
#endif
}

/// Finds the slots of one object, from its relocations.
class Detours::Scanner {
 public:
  Scanner(const dl_phdr_info& object, const std::vector<Route>& routes)
      : base_(object.dlpi_addr), segments_(object.dlpi_phdr, object.dlpi_phnum), routes_(routes) {}

  Object scan() {
    Object found;
    scan_table(found, DT_JMPREL, DT_PLTRELSZ);
    scan_table(found, DT_RELA, DT_RELASZ);
    const auto page_size = static_cast<std::uintptr_t>(getpagesize());
    for (const Slot& slot : found.slots) {
      const Elf64_Phdr* sealed = segment_of(slot.place, PT_GNU_RELRO);
      const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(slot.place) & ~(page_size - 1);
      // A last page that the segment does not fill stays writable.
      if (sealed == nullptr || page + page_size > base_ + sealed->p_vaddr + sealed->p_memsz)
        continue;
      found.sealed_begin = found.sealed_end == 0 ? page : std::min(found.sealed_begin, page);
      found.sealed_end = std::max(found.sealed_end, page + page_size);
    }
    return found;
  }

 private:
  void scan_table(Object& found, Elf64_Sxword start_tag, Elf64_Sxword size_tag) const {
    const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
    const auto* names = table<char>(DT_STRTAB);
    for (const Elf64_Rela& relocation :
         std::span{table<Elf64_Rela>(start_tag), entry(size_tag) / sizeof(Elf64_Rela)}) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != call_slot && type != address_slot && type != data_slot) continue;
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) continue;
      const auto route = std::ranges::find_if(routes_, [&](const Route& candidate) {
        return std::strcmp(candidate.symbol, names + symbol.st_name) == 0;
      });
      if (route == routes_.end()) continue;
      auto** place = reinterpret_cast<void**>(base_ + relocation.r_offset);
      const Elf64_Phdr* segment = segment_of(place, PT_LOAD);
      if (segment == nullptr || (segment->p_flags & PF_W) == 0 ||
          relocation.r_offset % alignof(void*) != 0) {
        continue;
      }
      const bool is_unbound = type == call_slot && segment_of(*place, PT_LOAD) != nullptr &&
                              *place != reinterpret_cast<void*>(base_ + symbol.st_value);
      found.slots.push_back({place, &*route, is_unbound ? *place : route->original});
    }
  }

  [[nodiscard]] const Elf64_Phdr* segment_of(const void* address, Elf64_Word type) const {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - base_;
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == type && offset - segment.p_vaddr < segment.p_memsz) return &segment;
    }
    return nullptr;
  }

  /// Of the dynamic section; 0 if there is none.
  [[nodiscard]] std::uintptr_t entry(Elf64_Sxword tag) const {
    const auto dynamic = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (dynamic == segments_.end()) return 0;
    const auto* next = reinterpret_cast<const Elf64_Dyn*>(base_ + dynamic->p_vaddr);
    while (next->d_tag != DT_NULL && next->d_tag != tag) ++next;
    return next->d_tag == tag ? next->d_un.d_val : 0;
  }

  /// The linker has added the base already, unless the dynamic section is read-only.
  template <class T>
  [[nodiscard]] const T* table(Elf64_Sxword tag) const {
    const std::uintptr_t address = entry(tag);
    return reinterpret_cast<const T*>(address < base_ ? base_ + address : address);
  }

  std::uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
  const std::vector<Route>& routes_;
};

bool Detours::Object::protect(int access) const {
  return sealed_begin == sealed_end ||
         mprotect(reinterpret_cast<void*>(sealed_begin), sealed_end - sealed_begin, access) == 0;
}

bool Detours::scan_if_changed() {
  std::uint64_t generation = 0;
  for_each_object([&](const dl_phdr_info& object) {
    generation = object.dlpi_adds + object.dlpi_subs;
    return false;
  });
  if (std::exchange(generation_, generation) == generation) return false;
  objects_.clear();
  for_each_object([&](const dl_phdr_info& object) {
    objects_.push_back(Scanner{object, routes_}.scan());
    return true;
  });
  return true;
}

bool Detours::turn(bool on) {
  if (!on && !on_) return true;
  const bool has_changed = scan_if_changed();
  if (std::exchange(on_, on) == on && !has_changed) return true;

  bool complete = true;
  for (Object& object : objects_) {
    object.is_open = object.is_open || object.protect(PROT_READ | PROT_WRITE);
    complete = complete && object.is_open;
    if (!object.is_open) continue;
    // A slot that holds anything else is bound to another function, or has been assigned to.
    for (const auto& [place, route, unbound] : object.slots) {
      void* const held = __atomic_load_n(place, __ATOMIC_RELAXED);
      if (on ? held == route->original || held == unbound : held == route->replacement) {
        __atomic_store_n(place, on ? route->replacement : route->original, __ATOMIC_RELAXED);
      }
    }
  }
  return complete;
}

void Detours::seal() {
  scan_if_changed();
  for (Object& object : objects_) object.is_open = !object.protect(PROT_READ);
}

}  // namespace weir::micro
