#include "compare/source.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include "compare/chosen_metric.hpp"
#include "compare/suite_processes.hpp"
#include "micro/kind/keys.hpp"

namespace weir::compare {
namespace {

using micro::SideAnswer;
using micro::SideOrder;

/// A settled case that takes no longer is run again before the open ones, which may use its state.
constexpr Seconds cheap_to_repeat{0.03};
/// An open case whose time changes by this factor without the others does use it.
constexpr double telling_change = 1.5;

/// What the pairs so far have shown of a case.
struct CaseHistory {
  Both<std::string> names;
  /// The survey's, with what later pairs have told; nothing before it.
  std::optional<Both<SideAnswer>> answers;
  bool has_failed = false;
};

/// One iteration a side, or the case's own count; and what that will cost.
std::pair<SideOrder, Seconds> least_order(const Both<SideAnswer>& known) {
  SideOrder order{.method = micro::Method::whole};
  Seconds cost{};
  for (const std::size_t side : {0U, 1U}) {
    const SideAnswer& own = known.at(side);
    const std::uint64_t count = std::max<std::uint64_t>(own.fixed_iterations, 1);
    order.slicing.at(side).iterations = count;
    cost = std::max<Seconds>(cost, own.setup_time + Nanoseconds{own.pace_ns} * count);
  }
  return {order, cost};
}

/// By figures that a busy machine does not raise.
bool has_changed(const SideAnswer& known, const SideAnswer& now) {
  return now.pace_ns * telling_change < known.pace_ns ||
         std::ranges::all_of(now.slices, [&](const micro::SliceTimes& slice) {
           return slice.cpu_ns > telling_change * known.pace_ns;
         });
}

/// One request, on its way to becoming a pair.
struct PendingPair {
  /// Null for a settled case, which runs only for the sake of later ones.
  const PairRequest* request = nullptr;
  CaseHistory* known = nullptr;
  /// Nothing for the survey that comes first.
  std::optional<SideOrder> order;
  PairResult pair;
  /// Whether a costly case before it is left out.
  bool lacks_earlier = false;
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
      CaseList listed = list_cases(commands_.at(side), side, options_);
      if (!listed.error.empty()) {
        throw MeasureError(fmt::format("\"{}\" did not list its cases. {}",
                                       commands_.at(side).front(), listed.error));
      }
      names.at(side) = std::move(listed.names);
    }
    return names;
  }

  std::vector<PairResult> measure(std::span<const PairRequest> requests,
                                  std::size_t /*number*/) override {
    std::vector<PendingPair> pendings = plan_all(requests);
    std::size_t done = 0;
    while (done < pendings.size() && (options_.interrupt == nullptr || !*options_.interrupt)) {
      done += perform(std::span{pendings}.subspan(done));
    }
    std::vector<PairResult> pairs;
    for (PendingPair& pending : std::span{pendings}.first(done)) {
      using enum PairResult::Outcome;
      const PairResult::Outcome outcome = pending.pair.outcome;
      if (outcome == failed || outcome == crashed || outcome == skipped) {
        pending.known->has_failed = true;
      }
      if (pending.request != nullptr) pairs.push_back(std::move(pending.pair));
    }
    return pairs;
  }

  std::vector<PairResult> try_added(std::span<const PairRequest> requests) override {
    return WeirSuites({commands_[1], commands_[1]}, {titles_[1], titles_[1]}, options_)
        .measure(requests, 0);
  }

 private:
  /// The first call has every case, and each call has its cases in that order.
  std::vector<PendingPair> plan_all(std::span<const PairRequest> requests) {
    std::vector<PendingPair> pendings;
    std::size_t next = 0;
    bool lacks_earlier = false;
    for (const PairRequest& request : requests) {
      PendingPair open = plan(request);
      const bool is_another = pendings.empty() || pendings.back().known != open.known;
      for (; is_another && next < in_order_.size() && in_order_[next] != open.known; ++next) {
        CaseHistory& settled = *in_order_[next];
        if (settled.has_failed || !settled.answers) continue;
        const auto [order, cost] = least_order(*settled.answers);
        const bool runs = shares_state_ || cost <= cheap_to_repeat;
        if (runs) pendings.push_back({.known = &settled, .order = order});
        lacks_earlier = lacks_earlier || !runs;
      }
      if (is_another && next++ == in_order_.size()) in_order_.push_back(open.known);
      open.lacks_earlier = lacks_earlier;
      pendings.push_back(std::move(open));
    }
    return pendings;
  }

  PendingPair plan(const PairRequest& request) {
    const std::string& name = request.name;
    CaseHistory& known = known_.try_emplace(name, CaseHistory{{name, name}}).first->second;
    PendingPair pending{&request, &known};
    if (!known.answers) return pending;
    // Or most of the time would go on starting the programs.
    PairRequest longer = request;
    longer.measuring_time = std::max(request.measuring_time, start_up_ / 8);
    pending.order = plan_turns(*known.answers, longer);
    return pending;
  }

  /// One pair of processes. Returns how many pairs it has dealt with: all, unless a side ended
  /// early.
  std::size_t perform(std::span<PendingPair> pendings) {
    std::vector<SideOrder> orders;
    for (const PendingPair& pending : pendings) {
      orders.emplace_back(pending.order.value_or(SideOrder{})).names = pending.known->names;
    }
    SuiteAnswers replies = run_both_suites(commands_, orders, options_);

    const std::size_t done = replies.answers.size();
    Seconds shared = replies.wall_time;
    for (std::size_t at = 0; at < done; ++at) {
      take(pendings[at], std::move(replies.answers[at]));
      shared -= pendings[at].pair.spent;
    }
    if (done < pendings.size() && (!replies.errors[0].empty() || !replies.errors[1].empty())) {
      PairResult& pair = pendings[done].pair;
      pair.outcome = PairResult::Outcome::crashed;
      for (const std::size_t side : {0U, 1U}) add_side_note(pair, side, replies.errors.at(side));
      return done + 1;
    }
    const auto open = std::ranges::count_if(
        pendings.first(done), [](const PendingPair& one) { return one.request != nullptr; });
    start_up_ = std::max(shared, Seconds{}) / std::max<std::ptrdiff_t>(open, 1);
    for (PendingPair& pending : pendings.first(done)) pending.pair.spent += start_up_;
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

  void take(PendingPair& pending, Both<SideAnswer> answers) {
    if (pending.request == nullptr) return;
    PairResult& pair = pending.pair;
    const bool in_turn = pending.order && pending.order->method == micro::Method::whole;
    const auto [least, most] = std::minmax(answers[0].wall_time, answers[1].wall_time);
    pair.spent = in_turn ? least + most : most;
    if (take_failure(pair, answers)) return;
    if (!pending.order) {
      pending.known->answers = std::move(answers);
      pair.outcome = PairResult::Outcome::start_over;
    } else if (!pending.request->metric.empty()) {
      take_metric({&answers[0].run, &answers[1].run}, *pending.request, pair);
    } else if (pending.lacks_earlier && has_changed(pending.known->answers->at(0), answers[0])) {
      shares_state_ = true;
      pair.outcome = PairResult::Outcome::postponed;
    } else {
      take_times(pending.known->answers.value(), *pending.order, answers, pair);
    }
  }

  static void take_times(Both<SideAnswer>& all_known, const SideOrder& order,
                         const Both<SideAnswer>& answers, PairResult& pair) {
    for (const std::size_t side : {0U, 1U}) {
      SideAnswer& known = all_known.at(side);
      const SideAnswer& answer = answers.at(side);
      // A pace with a rare cost or a busy machine in it would make a watch too short.
      known.pace_ns = std::min(known.pace_ns, answer.pace_ns);
      known.setup_time = std::min(known.setup_time, answer.setup_time);
      known.has_helpers = answer.has_helpers;
      // A whole loop cannot tell, and says that it waits. The slices before it have shown better.
      const bool can_tell = order.method == micro::Method::slices || !known.can_be_sliced;
      known.waits = known.waits || (can_tell && answer.waits) || answer.has_helpers;
      pair.waits = pair.waits || known.waits;
      add_counts(pair.costs.at(side), known.run);
    }
    pair.is_brief = is_brief(all_known, order);
    weigh_slices(all_known, {answers[0].slices, answers[1].slices}, pair);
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
  std::vector<CaseHistory*> in_order_;
  /// Whether costly cases, too, must run before later ones.
  bool shares_state_ = false;
  /// A case's share of what the last pair of processes took outside the cases.
  Seconds start_up_{};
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
