#include "cli/outline.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace weir::cli {
namespace {

class Recorder final : public Arguments {
 public:
  void group(std::string heading) override { group_ = std::move(heading); }

  void option(const std::string& names, const std::string& placeholder, const std::string& help,
              Setter /*set*/) override {
    Outline::Option& option = add(names, help);
    option.takes_value = true;
    option.repeats = placeholder.ends_with("...");
    option.placeholder = placeholder.substr(0, placeholder.size() - (option.repeats ? 3 : 0));
  }

  void flag(const std::string& names, const std::string& help,
            std::function<void()> /*set*/) override {
    add(names, help);
  }

  void exclusive(const std::string& one, const std::string& other) override {
    for (Outline::Option& option : options) {
      if (option.names.back() == one) option.excludes.push_back(other);
      if (option.names.back() == other) option.excludes.push_back(one);
    }
  }

  std::vector<Outline::Option> options;

 private:
  Outline::Option& add(const std::string& names, const std::string& help) {
    const std::vector<std::string_view> each = split(names, ",");
    options.push_back({.names = {each.begin(), each.end()}, .help = help, .group = group_});
    return options.back();
  }

  std::string group_;
};

}  // namespace

const Outline::Option* Outline::find(std::string_view name) const {
  const auto found = std::ranges::find_if(options, [name](const Option& option) {
    return !option.is_positional() && std::ranges::count(option.names, name) > 0;
  });
  return found != options.end() ? &*found : nullptr;
}

Outline outline_of(Command& command) {
  Recorder recorder;
  command.declare(recorder);
  return {command.help(), std::move(recorder.options)};
}

}  // namespace weir::cli
