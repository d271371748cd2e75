/// How a command declares its options, once, for all that read them: the command line and the
/// plans of sweeps.
#pragma once

#include <functional>
#include <string>

#include <weir/error.hpp>

namespace weir {

class Arguments {
 public:
  /// May throw InputError; the option's name is put before the message.
  using Setter = std::function<void(const std::string&)>;

  virtual ~Arguments() = default;

  /// The help heading of the options that follow.
  virtual void group(std::string heading) = 0;
  /// `names` is like "-s,--size", or a bare word for a positional argument. If `placeholder` ends
  /// in "...", a command line may give it many times, and `set` gets each value.
  virtual void option(const std::string& names, const std::string& placeholder,
                      const std::string& help, Setter set) = 0;
  virtual void flag(const std::string& names, const std::string& help,
                    std::function<void()> set) = 0;
  /// Refuses the two together.
  virtual void exclusive(const std::string& one, const std::string& other) = 0;

  void flag(const std::string& names, const std::string& help, bool& target) {
    flag(names, help, [&target] { target = true; });
  }

  /// Options whose text goes into `target` as it is, or through `parse`.
  void text(const std::string& names, const std::string& placeholder, const std::string& help,
            std::string& target) {
    option(names, placeholder, help, [&target](const std::string& typed) {
      // Mostly an unset shell variable. Taking it for "not given" would measure the wrong thing.
      if (typed.empty()) throw InputError("it is empty");
      target = typed;
    });
  }
  template <class Target, class Parse>
  void parsed(const std::string& names, const std::string& placeholder, const std::string& help,
              Target& target, Parse parse) {
    option(names, placeholder, help,
           [&target, parse](const std::string& typed) { target = parse(typed); });
  }
};

}  // namespace weir
