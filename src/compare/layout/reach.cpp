#include "compare/layout/reach.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>

#include "compare/google/program.hpp"
#include "compare/layout/same_work.hpp"
#include "compare/layout/tracer.hpp"

namespace weir::compare::layout {
namespace {

auto identity_of(const struct stat& status) {
  return std::tuple{status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                    status.st_mtim.tv_nsec};
}

bool is_as_it_was(const TracedFile& file) {
  struct stat now {};
  return stat(file.path.c_str(), &now) == 0 && identity_of(now) == identity_of(file.status);
}

class ReachSearch {
 public:
  ReachSearch(Both<Argv> commands, const CompareOptions& options)
      : commands_(std::move(commands)), options_(&options) {}

  CaseReach find(const std::string& name) try {
    if (!obstacle_.empty()) return {.doubt = obstacle_};
    // The first trace tells which modules differ, and so need breakpoints.
    for (std::size_t known = SIZE_MAX; known != maps_.size();) {
      known = maps_.size();
      const auto [traces, cost] = trace(name);
      if (!all_empty(differing(traces, &CaseTrace::inputs))) return {};
      const Both<std::vector<TracedFile>> modules = differing(traces, &CaseTrace::modules);
      if (modules[0].size() != modules[1].size() || (all_empty(modules) && are_named_apart())) {
        return {};
      }
      read_maps(modules);
      if (known == maps_.size() && are_alike(modules, traces)) return {.untouched_cpu_ns = cost};
    }
    return {};
  } catch (const CannotTell& why) {
    return {.doubt = why.reason};
  } catch (const google::Unmeasured&) {
    return {.doubt = "it does not run alone under a tracer"};
  } catch (const google::RunInterrupted&) {
    return {};
  } catch (const MeasureError&) {
    return {.doubt = obstacle_ = "the programs do not run one case alone"};
  }

 private:
  static bool all_empty(const Both<std::vector<TracedFile>>& files) {
    return files[0].empty() && files[1].empty();
  }

  /// One program under two names may go by its name.
  [[nodiscard]] bool are_named_apart() const {
    using std::filesystem::path;
    return path{commands_[0].front()}.filename() != path{commands_[1].front()}.filename();
  }

  /// Also gives the least CPU time of an iteration on either side.
  std::pair<Both<CaseTrace>, double> trace(const std::string& name) {
    if (!programs_) programs_ = google::both_programs(commands_, *options_);
    const google::CaseName wanted{name};
    const google::RunSize size{.length = watch_time * google::library_overshoot};
    const auto ways_in = [this](const std::string& path) {
      const auto map = maps_.find(path);
      return map == maps_.end() ? Breakpoints{}
                                : Breakpoints{&map->second.image, map->second.ways_in};
    };
    TracedProcess before(programs_->at(0).order(wanted, size, std::nullopt), ways_in, Hits::first);
    TracedProcess after(programs_->at(1).order(wanted, size, std::nullopt), ways_in, Hits::first);
    const std::array processes{&before.process(), &after.process()};
    while (!processes[0]->has_ended() || !processes[1]->has_ended()) {
      host::RunningProcess::follow(processes, options_->timeout);
    }
    const Both<CaseTrace> traces{before.finish(), after.finish()};
    std::vector<double> costs;
    for (const std::size_t side : {0U, 1U}) {
      const std::string& failure = traces.at(side).failure;
      if (!failure.empty()) throw CannotTell{failure};
      costs.push_back(programs_->at(side).read(wanted, processes.at(side)->wait()).cpu_ns.front());
    }
    return {traces, std::ranges::min(costs)};
  }

  bool have_one_content(const TracedFile& one, const TracedFile& other) {
    if (identity_of(one.status) == identity_of(other.status)) return true;
    if (one.status.st_size != other.status.st_size || !is_as_it_was(one) || !is_as_it_was(other)) {
      return false;
    }
    const auto [known, is_new] =
        alike_files_.try_emplace({identity_of(one.status), identity_of(other.status)});
    if (is_new) {
      using Reader = std::istreambuf_iterator<char>;
      std::ifstream first(one.path);
      std::ifstream second(other.path);
      known->second = first && second && std::equal(Reader{first}, {}, Reader{second}, {});
    }
    return known->second;
  }

  /// Those of each side that the other has no copy of.
  Both<std::vector<TracedFile>> differing(const Both<CaseTrace>& traces,
                                          std::vector<TracedFile> CaseTrace::*files) {
    Both<std::vector<TracedFile>> left{{{}, traces[1].*files}};
    for (const TracedFile& one : traces[0].*files) {
      const auto copy = std::ranges::find_if(
          left[1], [&](const TracedFile& other) { return have_one_content(one, other); });
      copy == left[1].end() ? left[0].push_back(one) : static_cast<void>(left[1].erase(copy));
    }
    return left;
  }

  void read_maps(const Both<std::vector<TracedFile>>& modules) try {
    for (const std::vector<TracedFile>& side : modules) {
      for (const TracedFile& file : side) maps_.try_emplace(file.path, file.path);
    }
  } catch (const CannotTell& why) {
    obstacle_ = why.reason;
    throw;
  }

  /// Modules are paired in the order in which they were loaded.
  [[nodiscard]] bool are_alike(const Both<std::vector<TracedFile>>& modules,
                               const Both<CaseTrace>& traces) const {
    for (std::size_t at = 0; at < modules[0].size(); ++at) {
      const auto used = [&](std::size_t side) {
        const std::string& path = modules.at(side)[at].path;
        const auto hits = traces.at(side).hits.find(path);
        if (hits == traces.at(side).hits.end()) return UsedImage(maps_.at(path), {});
        return UsedImage(maps_.at(path), hits->second);
      };
      if (!does_same_work({used(0), used(1)}, traces[0].has_threads || traces[1].has_threads)) {
        return false;
      }
    }
    return true;
  }

  using Identity = decltype(identity_of({}));

  Both<Argv> commands_;
  const CompareOptions* options_;
  std::optional<Both<google::BenchmarkProgram>> programs_;
  /// Of the modules that differ, by path.
  std::map<std::string, CodeMap> maps_;
  std::map<Both<Identity>, bool> alike_files_;
  /// If not empty, why no case can be shown to be untouched.
  std::string obstacle_;
};

}  // namespace

ReachFinder reach_finder(const Both<Argv>& commands, const CompareOptions& options) {
  return [search = std::make_shared<ReachSearch>(commands, options)](const std::string& name) {
    return search->find(name);
  };
}

}  // namespace weir::compare::layout
