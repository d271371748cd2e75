/// An input as a file, for a parser that takes a path.
#pragma once

#include <sys/mman.h>

#include <string>

#include "core/descriptor.hpp"

namespace weir::fuzz {

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view text)
      : file_(checked(memfd_create("input", MFD_CLOEXEC), "cannot make a file")) {
    write_all(file_.get(), text, "cannot fill a file");
  }

  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

 private:
  Descriptor file_;
};

}  // namespace weir::fuzz
