#include "host/kernel_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "core/descriptor.hpp"

namespace weir::host {

std::optional<std::string> read_kernel_file(const std::string& path, std::size_t most) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 4096> block{};
  while (text.size() < most) {
    const ssize_t size = ::read(file.get(), block.data(), block.size());
    if (size == 0) break;
    if (size < 0 && errno != EINTR) return std::nullopt;
    if (size > 0) text.append(block.data(), static_cast<std::size_t>(size));
  }
  text.resize(std::min(text.find('\0'), text.size()));
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

}  // namespace weir::host
