/// A made-up machine: a folder that imitates /proc and /sys, to capture hardware that is not here.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include <weir/environment.hpp>

#include "core/node.hpp"
#include "host/environment/capture.hpp"
#include "host/kernel_file.hpp"

namespace weir::host {

class FakeMachine {
 public:
  FakeMachine() {
    std::string name = std::filesystem::temp_directory_path() / "weir-machine-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw MeasureError("cannot make " + name);
    root_ = name;
    sources.root = Folder{name};
    sources.interfaces = std::vector<Interface>{};
    sources.ethtool = [](const std::string&, void*) { return EOPNOTSUPP; };
  }
  FakeMachine(const FakeMachine&) = delete;
  ~FakeMachine() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  /// Each file gets a line end, as the kernel's have.
  void write(const std::string& folder, const std::map<std::string, std::string>& files) {
    for (const auto& [name, text] : files) std::ofstream{prepared(folder, name)} << text << '\n';
  }
  void link(const std::string& folder, const std::string& name, const std::string& target) {
    std::filesystem::create_symlink(target, prepared(folder, name));
  }

  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return root_ / name; }

  void capture(std::string_view interface = {}) { captured = host::capture(sources, interface); }

  /// What was captured at a path such as "cpu/caches/0/name", as text, or "absent".
  [[nodiscard]] std::string operator[](std::string_view path) const {
    Node node{captured};
    for (const std::string_view step : split(path, "/")) {
      const auto index = leading_integer(step);
      node = index ? node.items().at(static_cast<std::size_t>(*index)) : node[step];
    }
    return !node.exists() ? "no such key" : node.absence().empty() ? node.text() : "absent";
  }

  [[nodiscard]] std::vector<std::string> fixes() const {
    std::vector<std::string> fixes;
    for (const Advice& advice : environment_advice(captured)) fixes.push_back(advice.fix);
    return fixes;
  }

  Sources sources;
  Fields captured;

 private:
  std::filesystem::path prepared(const std::string& folder, const std::string& name) {
    std::filesystem::path path = root_ / folder / name;
    std::filesystem::create_directories(path.parent_path());
    return path;
  }

  std::filesystem::path root_;
};

}  // namespace weir::host
