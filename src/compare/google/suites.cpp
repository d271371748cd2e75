#include "compare/google/suites.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "compare/google/trial.hpp"
#include "core/namesakes.hpp"
#include "host/cpus.hpp"

namespace weir::compare {
namespace {

using namespace google;

class GoogleSuites final : public Source {
 public:
  GoogleSuites(std::vector<std::string> old_command, std::vector<std::string> new_command,
               const CompareOptions& options)
      : old_("old", std::move(old_command), options),
        new_("new", std::move(new_command), options),
        options_(&options) {}

  Listing list() override { return {unique_names(old_), unique_names(new_)}; }

  std::vector<Pair> measure(std::span<const Request> requests, std::size_t number) override {
    std::vector<Pair> pairs;
    try {
      for (const Request& request : requests) pairs.push_back(take(request, number));
    } catch (const Interrupted&) {
      return pairs;
    }
    return pairs;
  }

  std::vector<Pair> try_added(std::span<const Request> requests) override {
    std::vector<Pair> pairs;
    for (const Request& request : requests) {
      const CaseName& wanted = cases_.at(request.name);
      try {
        std::ignore =
            new_.read(wanted, host::run_process(new_.order(wanted, Size{}, std::nullopt)));
        pairs.emplace_back();
      } catch (const Unmeasured& unmeasured) {
        pairs.push_back({.outcome = unmeasured.outcome, .notes = {unmeasured.note}});
      } catch (const Interrupted&) {
        break;
      }
    }
    return pairs;
  }

 private:
  std::vector<std::string> unique_names(const Program& program) {
    Namesakes namesakes;
    std::vector<std::string> names;
    for (const std::string& name : program.names()) {
      const std::size_t earlier = namesakes.seen(name);
      cases_[names.emplace_back(namesakes.unique(name))] = {name, earlier};
    }
    return names;
  }

  Pair take(const Request& request, std::size_t number) {
    const auto start = std::chrono::steady_clock::now();
    const CaseName& wanted = cases_.at(request.name);
    Trial& trial = trials_
                       .try_emplace(request.name, Both<Program*>{&old_, &new_}, wanted,
                                    cases_.contains(wanted.name + " #2"), *options_, cpu_)
                       .first->second;
    Pair pair;
    try {
      pair = trial.take(request.effort, number);
      if (old_.library() != new_.library()) pair.notes.push_back(libraries_note());
    } catch (const Unmeasured& unmeasured) {
      pair = {.outcome = unmeasured.outcome, .notes = {unmeasured.note}};
    }
    pair.spent = std::chrono::steady_clock::now() - start;
    return pair;
  }

  [[nodiscard]] std::string libraries_note() const {
    const auto name = [](const Program& one) {
      return one.library().empty() ? "1.8" : one.library();
    };
    return fmt::format("The benchmark libraries differ ({} and {}), which can move a short case.",
                       name(old_), name(new_));
  }

  Program old_;
  Program new_;
  const CompareOptions* options_;
  int cpu_ = host::usable_cpus().front();
  std::map<std::string, CaseName> cases_;
  std::map<std::string, Trial> trials_;
};

}  // namespace

std::unique_ptr<Source> google_suites(std::vector<std::string> old_command,
                                      std::vector<std::string> new_command,
                                      const CompareOptions& options) {
  return std::make_unique<GoogleSuites>(std::move(old_command), std::move(new_command), options);
}

}  // namespace weir::compare
