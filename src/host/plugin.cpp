#include "host/plugin.hpp"

#include <dlfcn.h>

#include <fmt/format.h>

#include <weir/error.hpp>

namespace weir::host {

std::filesystem::path library_folder() {
  static const char in_this_library = 0;
  Dl_info library{};
  std::error_code ignored;
  if (dladdr(&in_this_library, &library) == 0) return {};
  return std::filesystem::canonical(library.dli_fname, ignored).parent_path();
}

void* Plugin::address_of(const char* symbol) const {
  const std::filesystem::path folder = library_folder();
  const std::filesystem::path file = folder / WEIR_PLUGIN_FOLDER / fmt::format("{}.so", name);
  // Without a folder the path would be relative, and load whatever lies in the current one.
  if (std::error_code ignored; folder.empty() || !std::filesystem::exists(file, ignored)) {
    throw MeasureError(fmt::format(
        "Weir's {0} back end is not installed: there is no {1}; install the package weir-{0} or, "
        "if you built Weir, install {2} and build it again",
        name, file.string(), build_packages));
  }
  void* const handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const address = handle != nullptr ? dlsym(handle, symbol) : nullptr;
  if (address == nullptr) {
    throw MeasureError(
        fmt::format("cannot load {}: {}; install {}", name, dlerror(), run_packages));
  }
  return address;
}

}  // namespace weir::host
