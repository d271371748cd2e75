#include "compare/source.hpp"

#include <map>
#include <tuple>

#include <fmt/format.h>

#include "compare/google/case_runner.hpp"
#include "core/namesakes.hpp"
#include "host/cpus.hpp"

namespace weir::compare {
namespace {

using namespace google;

/// After an interrupt there are fewer pairs than requests.
std::vector<PairResult> each_of(std::span<const PairRequest> requests, const auto& take) {
  std::vector<PairResult> pairs;
  for (const PairRequest& request : requests) {
    const auto start = std::chrono::steady_clock::now();
    try {
      pairs.push_back(take(request));
    } catch (const Unmeasured& unmeasured) {
      pairs.push_back({.outcome = unmeasured.outcome, .notes = {unmeasured.note}});
    } catch (const RunInterrupted&) {
      break;
    }
    pairs.back().spent = std::chrono::steady_clock::now() - start;
  }
  return pairs;
}

class GoogleSuites final : public PairSource {
 public:
  GoogleSuites(const Both<Argv>& commands, const CompareOptions& options)
      : old_(side_names[0], commands[0], options), new_(side_names[1], commands[1], options) {}

  Listing list() override { return {unique_names(old_), unique_names(new_)}; }

  std::vector<PairResult> measure(std::span<const PairRequest> requests,
                                  std::size_t /*number*/) override {
    return each_of(requests, [&](const PairRequest& request) { return take(request); });
  }

  std::vector<PairResult> try_added(std::span<const PairRequest> requests) override {
    return each_of(requests, [&](const PairRequest& request) {
      const CaseName& wanted = cases_.at(request.name);
      std::ignore = new_.read(wanted, host::run_process(new_.order(wanted, {}, std::nullopt)));
      return PairResult{};
    });
  }

 private:
  std::vector<std::string> unique_names(const BenchmarkProgram& program) {
    Namesakes namesakes;
    std::vector<std::string> names;
    for (const std::string& name : program.names()) {
      const std::size_t earlier = namesakes.seen(name);
      cases_[names.emplace_back(namesakes.unique(name))] = {name, earlier};
    }
    return names;
  }

  PairResult take(const PairRequest& request) {
    const CaseName& wanted = cases_.at(request.name);
    CaseRunner& runner =
        runners_
            .try_emplace({request.name, request.series}, Both<BenchmarkProgram*>{&old_, &new_},
                         wanted, cases_.contains(wanted.name + " #2"), cpu_)
            .first->second;
    PairResult pair = runner.take(request);
    if (old_.library() == new_.library()) return pair;
    const auto name = [](const BenchmarkProgram& one) {
      return one.library().empty() ? "1.8" : one.library();
    };
    pair.notes.push_back(
        fmt::format("The benchmark libraries differ ({} and {}), which can move a short case.",
                    name(old_), name(new_)));
    return pair;
  }

  BenchmarkProgram old_;
  BenchmarkProgram new_;
  int cpu_ = host::usable_cpus().front();
  std::map<std::string, CaseName> cases_;
  std::map<std::pair<std::string, std::size_t>, CaseRunner> runners_;
};

}  // namespace

std::unique_ptr<PairSource> google_suites(const Both<Argv>& commands,
                                          const CompareOptions& options) {
  return std::make_unique<GoogleSuites>(commands, options);
}

}  // namespace weir::compare
