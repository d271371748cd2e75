/// Where this process's executable lies in memory.
#pragma once

#include <link.h>

#include <span>

namespace weir::host {

inline dl_phdr_info loaded_executable() {
  dl_phdr_info program{};
  // The executable comes first.
  const auto take_first = [](dl_phdr_info* object, std::size_t, void* into) {
    *static_cast<dl_phdr_info*>(into) = *object;
    return 1;
  };
  dl_iterate_phdr(take_first, &program);
  return program;
}

}  // namespace weir::host
