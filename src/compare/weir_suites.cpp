#include "compare/source.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include "compare/suite_processes.hpp"
#include "micro/kind/keys.hpp"

namespace weir::compare {
namespace {

using micro::SideAnswer;
using micro::SideOrder;

/// What the pairs so far have shown of a case.
struct CaseHistory {
  Both<std::string> names;
  /// The survey's, with what later pairs have told; nothing before it.
  std::optional<Both<SideAnswer>> answers;
};

/// One request, on its way to becoming a pair.
struct PendingPair {
  CaseHistory* known = nullptr;
  std::vector<SideOrder> orders;
  PairResult pair;
};

class WeirSuites final : public PairSource {
 public:
  WeirSuites(Both<Argv> commands, Both<std::string_view> titles, CompareOptions options)
      : commands_(std::move(commands)), titles_(titles), options_(std::move(options)) {}

  void add_case(const std::string& name, Both<std::string> names) {
    if (known_.emplace(name, CaseHistory{std::move(names)}).second) given_.push_back(name);
  }

  Listing list() override {
    if (!given_.empty()) return {given_, given_};
    Listing names;
    for (const std::size_t side : {0U, 1U}) {
      CaseList listed = list_cases(commands_.at(side), options_);
      if (!listed.error.empty()) {
        throw MeasureError(fmt::format("\"{}\" did not list its cases. {}",
                                       commands_.at(side).front(), listed.error));
      }
      names.at(side) = std::move(listed.names);
    }
    return names;
  }

  std::vector<PairResult> measure(std::span<const PairRequest> requests,
                                  std::size_t number) override {
    std::vector<PendingPair> pendings;
    for (const PairRequest& request : requests) pendings.push_back(plan(request, number % 2));
    std::size_t done = 0;
    while (done < pendings.size() && (options_.interrupt == nullptr || !*options_.interrupt)) {
      done += perform(std::span{pendings}.subspan(done));
    }
    std::vector<PairResult> pairs;
    for (PendingPair& pending : std::span{pendings}.first(done))
      pairs.push_back(std::move(pending.pair));
    return pairs;
  }

  std::vector<PairResult> try_added(std::span<const PairRequest> requests) override {
    return WeirSuites({commands_[1], commands_[1]}, {titles_[1], titles_[1]}, options_)
        .measure(requests, 0);
  }

 private:
  PendingPair plan(const PairRequest& request, std::size_t leader) {
    const std::string& name = request.name;
    CaseHistory& known = known_.try_emplace(name, CaseHistory{{name, name}}).first->second;
    PendingPair pending{&known, known.answers
                                    ? plan_turns(*known.answers, request.measuring_time, leader)
                                    : std::vector<SideOrder>(1)};
    for (SideOrder& order : pending.orders) order.names = known.names;
    return pending;
  }

  /// One pair of processes. Returns how many pairs it has dealt with: all, unless a side ended
  /// early.
  std::size_t perform(std::span<PendingPair> pendings) {
    std::vector<SideOrder> orders;
    for (const PendingPair& pending : pendings)
      orders.insert(orders.end(), pending.orders.begin(), pending.orders.end());
    SuiteAnswers replies = run_both_suites(commands_, orders, options_);

    std::span answers{replies.answers};
    std::size_t done = 0;
    Seconds shared = replies.wall_time;
    for (; done < pendings.size() && pendings[done].orders.size() <= answers.size(); ++done) {
      take(pendings[done], answers.first(pendings[done].orders.size()));
      answers = answers.subspan(pendings[done].orders.size());
      shared -= pendings[done].pair.spent;
    }
    if (!replies.errors[0].empty() || !replies.errors[1].empty()) {
      PairResult& pair = pendings[done].pair;
      pair.outcome = PairResult::Outcome::crashed;
      for (const std::size_t side : {0U, 1U}) add_side_note(pair, side, replies.errors.at(side));
      return done + 1;
    }
    for (PendingPair& pending : pendings.first(done))
      pending.pair.spent += std::max(shared, Seconds{}) / done;
    return done;
  }

  void add_side_note(PairResult& pair, std::size_t side, const std::string& why) const {
    if (!why.empty()) pair.notes.push_back(fmt::format("{}: {}", titles_.at(side), why));
  }

  /// Whether either side failed or skipped the case.
  bool take_failure(PairResult& pair, const Both<SideAnswer>& answers) const {
    for (const auto outcome : {PairResult::Outcome::failed, PairResult::Outcome::skipped}) {
      for (const std::size_t side : {0U, 1U}) {
        const Run& run = answers.at(side).run;
        if (run.status != Status::failed) continue;
        if (micro::is_skipped(run) != (outcome == PairResult::Outcome::skipped)) continue;
        pair.outcome = outcome;
        const bool has_reason = !run.notes.empty() && !run.notes.front().empty();
        add_side_note(pair, side, has_reason ? run.notes.front() : "It gave no reason.");
      }
      if (pair.outcome == outcome) return true;
    }
    return false;
  }

  void take(PendingPair& pending, std::span<Both<SideAnswer>> all) const {
    PairResult& pair = pending.pair;
    const bool in_turn = pending.orders.front().method == micro::Method::whole;
    for (const Both<SideAnswer>& answers : all) {
      const auto [least, most] = std::minmax(answers[0].wall_time, answers[1].wall_time);
      pair.spent += in_turn ? least + most : most;
      if (take_failure(pair, answers)) return;
    }
    if (!pending.known->answers) {
      pending.known->answers = std::move(all.front());
      pair.outcome = PairResult::Outcome::start_over;
      return;
    }

    Both<std::vector<micro::SliceTimes>> slices;
    Seconds measuring_time{};
    for (const std::size_t side : {0U, 1U}) {
      SideAnswer& known = pending.known->answers->at(side);
      for (const Both<SideAnswer>& answers : all) {
        const SideAnswer& answer = answers.at(side);
        std::ranges::copy(answer.slices, std::back_inserter(slices.at(side)));
        measuring_time += (answer.wall_time - answer.setup_time) / (in_turn ? 2 : 4);
        known.pace_ns = answer.pace_ns;
        known.setup_time = std::min(known.setup_time, answer.setup_time);
        known.has_helpers = answer.has_helpers;
        known.waits = known.waits || answer.waits || answer.has_helpers;
      }
      pair.waits = pair.waits || known.waits;
      add_counts(pair.costs.at(side), known.run);
    }
    weigh_slices(pending.known->answers.value(), slices, measuring_time, pair);
  }

  /// Counts hardly differ between processes, and counting would disturb the slices.
  static void add_counts(Cost& cost, const Run& survey) {
    const micro::MicroKind& keys = micro::micro_kind();
    for (const micro::UsualCount* key : {&keys.instructions, &keys.allocations}) {
      if (const auto count = key->each.of(survey)) cost.extras[key->stem] = *count;
    }
  }

  Both<Argv> commands_;
  Both<std::string_view> titles_;
  CompareOptions options_;
  std::vector<std::string> given_;
  std::unordered_map<std::string, CaseHistory> known_;
};

}  // namespace

std::unique_ptr<PairSource> weir_suites(const Both<Argv>& commands, const CompareOptions& options) {
  return std::make_unique<WeirSuites>(commands, Both<std::string_view>{"Old", "New"}, options);
}

std::unique_ptr<PairSource> weir_alternatives(const Argv& command,
                                              std::span<const Alternatives> alternatives,
                                              const CompareOptions& options) {
  auto source = std::make_unique<WeirSuites>(
      Both<Argv>{command, command}, Both<std::string_view>{"Baseline", "Candidate"}, options);
  for (const auto& [baseline, candidate] : alternatives) {
    source->add_case(fmt::format("{} vs {}", candidate, baseline), {baseline, candidate});
  }
  return source;
}

}  // namespace weir::compare
