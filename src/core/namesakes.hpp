/// Tells apart cases that share a name, which Google Benchmark allows.
#pragma once

#include <string>
#include <unordered_map>

namespace weir {

class Namesakes {
 public:
  /// How many had this name before.
  [[nodiscard]] std::size_t seen(const std::string& name) { return counts_[name]; }

  /// "name" the first time, then "name #2".
  std::string unique(const std::string& name) {
    const std::size_t count = ++counts_[name];
    return count == 1 ? name : unique(name + " #" + std::to_string(count));
  }

 private:
  std::unordered_map<std::string, std::size_t> counts_;
};

}  // namespace weir
