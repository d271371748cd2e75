/// Back ends with heavy dependencies are shared objects of their own, so that Weir runs without
/// them. They lie in a folder beside the library, so an install can be moved. cmake/plugins.cmake
/// builds them.
#pragma once

#include <filesystem>
#include <string_view>

namespace weir::host {

/// The folder that holds libweir.
std::filesystem::path library_folder();

struct Plugin {
  std::string_view name;
  /// The packages that it needs to be built, and to run.
  std::string_view build_packages;
  std::string_view run_packages;

  /// Loads it if need be, for good. Throws MeasureError, which names what to install.
  template <class Function>
  [[nodiscard]] Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }
  [[nodiscard]] void* address_of(const char* symbol) const;
};

}  // namespace weir::host
