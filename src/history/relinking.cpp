#include "history/relinking.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace weir::history {
namespace {

using compare::Both;
using compare::PairRequest;
using compare::PairResult;

/// Linking may take this many times `max_time` in all, but there is always time for a few pairs.
constexpr double linking_times = 12;
constexpr double fewest_layouts = 12;
/// Those few then take a minute.
constexpr Seconds slowest_link{5};

fs::path beside(const NotedLink& link, std::string_view ending) {
  return fs::path{link.output} += ending;
}

class RelinkingSource final : public compare::PairSource {
 public:
  RelinkingSource(std::unique_ptr<PairSource> source, Both<std::vector<NotedLink>> links,
                  const CompareOptions& options)
      : source_(std::move(source)), links_(std::move(links)), options_(&options) {
    for (const std::vector<NotedLink>& side : links_) {
      Seconds sum{};
      for (const NotedLink& link : side) sum += link.took;
      link_time_ = std::max(link_time_, sum);
      if (side.empty()) obstacle_ = "Weir did not see how the program was linked";
    }
    if (link_time_ > slowest_link) {
      obstacle_ = fmt::format("a side takes over {} s to link", slowest_link.count());
    }
  }
  ~RelinkingSource() override { restore(); }

  compare::Listing list() override { return source_->list(); }
  std::vector<PairResult> try_added(std::span<const PairRequest> requests) override {
    return source_->try_added(requests);
  }
  [[nodiscard]] compare::PairLimits limits() const override {
    if (!obstacle_.empty()) return {};
    const double layouts = linking_times * options_->max_time / (link_time_ + Seconds{0.001});
    return {.most = static_cast<std::size_t>(std::clamp(layouts, fewest_layouts, 1e6))};
  }

  std::vector<PairResult> measure(std::span<const PairRequest> requests,
                                  std::size_t number) override {
    const auto moves = [](const PairRequest& one) {
      return !one.is_untouched && one.metric.empty();
    };
    if (obstacle_.empty() && std::ranges::any_of(requests, moves)) relink();
    std::vector<PairResult> pairs = source_->measure(requests, number);
    for (std::size_t at = 0; at < pairs.size(); ++at) {
      if (!moves(requests[at]) || pairs[at].outcome != PairResult::Outcome::measured) continue;
      pairs[at].notes.push_back(
          obstacle_.empty()
              ? "Both sides were linked anew for each pair, so the interval allows for where the "
                "code lies."
              : fmt::format("Code layout is not in the interval, since {}.", obstacle_));
    }
    return pairs;
  }

 private:
  /// Both get the same padding, so that code which the change has not moved stays paired.
  void relink() {
    for (std::size_t at = 0; at < std::max(links_[0].size(), links_[1].size()); ++at) {
      const std::mt19937 random{seeds_()};
      Both<std::optional<host::RunningProcess>> linkers;
      for (const std::size_t side : {0U, 1U}) {
        if (at >= links_.at(side).size()) continue;
        const NotedLink& link = links_.at(side)[at];
        host::ProcessOptions process = link.padded(beside(link, ".padded"), random);
        process.interrupt = options_->interrupt;
        linkers.at(side).emplace(std::move(process));
      }
      for (const std::size_t side : {0U, 1U}) {
        if (linkers.at(side)) take(links_.at(side)[at], linkers.at(side)->wait());
      }
      if (!obstacle_.empty()) return restore();
    }
  }

  void take(const NotedLink& link, const host::ProcessResult& ended) {
    if (ended.ending != host::Ending::exited || ended.code != 0) {
      obstacle_ = "the program could not be linked again";
      return;
    }
    if (!exists(beside(link, ".as-built"))) rename(link.output, beside(link, ".as-built"));
    rename(beside(link, ".padded"), link.output);
  }

  void restore() const {
    std::error_code ignored;
    for (const std::vector<NotedLink>& side : links_) {
      for (const NotedLink& link : side) rename(beside(link, ".as-built"), link.output, ignored);
    }
  }

  std::unique_ptr<PairSource> source_;
  Both<std::vector<NotedLink>> links_;
  const CompareOptions* options_;
  Seconds link_time_{};
  /// If not empty, why they are measured as they were built.
  std::string obstacle_;
  std::random_device seeds_;
};

}  // namespace

std::unique_ptr<compare::PairSource> relinking(std::unique_ptr<compare::PairSource> source,
                                               Both<std::vector<NotedLink>> links,
                                               const CompareOptions& options) {
  return std::make_unique<RelinkingSource>(std::move(source), std::move(links), options);
}

}  // namespace weir::history
