#include "host/kernel_file.hpp"

#include <fstream>

namespace weir::host {

std::optional<std::string> read_kernel_file(const std::string& path) {
  std::ifstream file(path);
  std::string text;
  if (!std::getline(file, text, '\0')) return std::nullopt;
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

}  // namespace weir::host
