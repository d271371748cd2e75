#include "watch/stacks/elfutils.hpp"

#include <dlfcn.h>

#include <optional>

namespace weir::watch {
namespace {

std::optional<Elfutils> load_elfutils() {
  // It brings libelf with it.
  void* const library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return std::nullopt;
  Elfutils found;
  bool has_all = true;
#define WEIR_FIND(name)                                                       \
  found.name = reinterpret_cast<decltype(found.name)>(dlsym(library, #name)); \
  has_all = has_all && found.name != nullptr;
  WEIR_ELFUTILS(WEIR_FIND)
#undef WEIR_FIND
  if (!has_all) return std::nullopt;
  found.elf_version(EV_CURRENT);
  return found;
}

}  // namespace

const Elfutils* elfutils() {
  static const std::optional<Elfutils> loaded = load_elfutils();
  return loaded ? &*loaded : nullptr;
}

}  // namespace weir::watch
