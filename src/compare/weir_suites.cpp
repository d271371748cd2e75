#include "compare/weir_suites.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include "compare/duet.hpp"
#include "micro/kind/console.hpp"

namespace weir::compare {
namespace {

using micro::Answer;
using micro::Order;

/// What the pairs so far have shown of a case.
struct Known {
  Both<std::string> names;
  /// The survey's, with what later pairs have told; nothing before it.
  std::optional<Both<Answer>> answers;
};

/// One request, on its way to becoming a pair.
struct Job {
  Known* known = nullptr;
  std::vector<Order> orders;
  Pair pair;
};

class WeirSuites final : public Source {
 public:
  WeirSuites(Both<Command> commands, Both<std::string_view> titles, CompareOptions options)
      : commands_(std::move(commands)), titles_(titles), options_(std::move(options)) {}

  void add_case(const std::string& name, Both<std::string> names) {
    if (known_.emplace(name, Known{std::move(names)}).second) given_.push_back(name);
  }

  Listing list() override {
    if (!given_.empty()) return {given_, given_};
    Both<std::vector<std::string>> names;
    for (const std::size_t side : {0U, 1U}) {
      Roll roll = call_roll(commands_.at(side), options_);
      if (!roll.trouble.empty()) {
        throw MeasureError(fmt::format("\"{}\" did not list its cases. {}",
                                       commands_.at(side).front(), roll.trouble));
      }
      names.at(side) = std::move(roll.names);
    }
    return {std::move(names[0]), std::move(names[1])};
  }

  std::vector<Pair> measure(std::span<const Request> requests, std::size_t number) override {
    std::vector<Job> jobs;
    for (const Request& request : requests) jobs.push_back(plan(request, number % 2));
    std::size_t done = 0;
    while (done < jobs.size() && (options_.interrupt == nullptr || !*options_.interrupt)) {
      done += perform(std::span{jobs}.subspan(done));
    }
    std::vector<Pair> pairs;
    for (Job& job : std::span{jobs}.first(done)) pairs.push_back(std::move(job.pair));
    return pairs;
  }

  std::vector<Pair> try_added(std::span<const Request> requests) override {
    return WeirSuites({commands_[1], commands_[1]}, {titles_[1], titles_[1]}, options_)
        .measure(requests, 0);
  }

 private:
  Job plan(const Request& request, std::size_t leader) {
    const std::string& name = request.name;
    Known& known = known_.try_emplace(name, Known{{name, name}}).first->second;
    Job job{&known, known.answers ? plan_turns(*known.answers, request.effort, leader)
                                  : std::vector<Order>(1)};
    for (Order& order : job.orders) order.names = known.names;
    return job;
  }

  /// One pair of processes. Returns how many jobs it has dealt with: all, unless a side ended
  /// early.
  std::size_t perform(std::span<Job> jobs) {
    std::vector<Order> orders;
    for (const Job& job : jobs) orders.insert(orders.end(), job.orders.begin(), job.orders.end());
    Duet duet = run_duet(commands_, orders, options_);

    std::span answers{duet.answers};
    std::size_t done = 0;
    Seconds shared = duet.wall_time;
    for (; done < jobs.size() && jobs[done].orders.size() <= answers.size(); ++done) {
      take(jobs[done], answers.first(jobs[done].orders.size()));
      answers = answers.subspan(jobs[done].orders.size());
      shared -= jobs[done].pair.spent;
    }
    if (!duet.troubles[0].empty() || !duet.troubles[1].empty()) {
      Pair& pair = jobs[done].pair;
      pair.outcome = Pair::Outcome::crashed;
      for (const std::size_t side : {0U, 1U}) blame(pair, side, duet.troubles.at(side));
      return done + 1;
    }
    for (Job& job : jobs.first(done)) job.pair.spent += std::max(shared, Seconds{}) / done;
    return done;
  }

  void blame(Pair& pair, std::size_t side, const std::string& why) const {
    if (!why.empty()) pair.notes.push_back(fmt::format("{}: {}", titles_.at(side), why));
  }

  /// Whether either side failed or skipped the case.
  bool take_failure(Pair& pair, const Both<Answer>& answers) const {
    for (const auto outcome : {Pair::Outcome::failed, Pair::Outcome::skipped}) {
      for (const std::size_t side : {0U, 1U}) {
        const Run& run = answers.at(side).run;
        if (run.status != Status::failed) continue;
        if (report::is_skipped(run) != (outcome == Pair::Outcome::skipped)) continue;
        pair.outcome = outcome;
        const bool has_reason = !run.notes.empty() && !run.notes.front().empty();
        blame(pair, side, has_reason ? run.notes.front() : "It gave no reason.");
      }
      if (pair.outcome == outcome) return true;
    }
    return false;
  }

  void take(Job& job, std::span<Both<Answer>> all) const {
    Pair& pair = job.pair;
    const bool in_turn = job.orders.front().method == micro::Method::whole;
    for (const Both<Answer>& answers : all) {
      const auto [least, most] = std::minmax(answers[0].wall_time, answers[1].wall_time);
      pair.spent += in_turn ? least + most : most;
      if (take_failure(pair, answers)) return;
    }
    if (!job.known->answers) {
      job.known->answers = std::move(all.front());
      pair.outcome = Pair::Outcome::start_over;
      return;
    }

    Both<std::vector<micro::Slice>> slices;
    Seconds effort{};
    for (const std::size_t side : {0U, 1U}) {
      Answer& known = job.known->answers->at(side);
      for (const Both<Answer>& answers : all) {
        const Answer& answer = answers.at(side);
        std::ranges::copy(answer.slices, std::back_inserter(slices.at(side)));
        effort += (answer.wall_time - answer.setup_time) / (in_turn ? 2 : 4);
        known.pace_ns = answer.pace_ns;
        known.setup_time = std::min(known.setup_time, answer.setup_time);
        known.has_helpers = answer.has_helpers;
        known.waits = known.waits || answer.waits || answer.has_helpers;
      }
      pair.waits = pair.waits || known.waits;
      add_counts(side == 0 ? pair.old_cost : pair.new_cost, known.run);
    }
    weigh_slices(job.known->answers.value(), slices, effort, pair);
  }

  /// Counts hardly differ between processes, and counting would disturb the slices.
  static void add_counts(Cost& cost, const Run& survey) {
    for (const std::string name : {"instructions", "allocations"}) {
      if (const auto count = survey.metrics.number(name + "_per_iteration")) {
        cost.extras[name] = *count;
      }
    }
  }

  Both<Command> commands_;
  Both<std::string_view> titles_;
  CompareOptions options_;
  std::vector<std::string> given_;
  std::unordered_map<std::string, Known> known_;
};

}  // namespace

bool is_weir_suite(std::vector<std::string> command, const CompareOptions& options) {
  return call_roll(std::move(command), options).is_weir;
}

std::unique_ptr<Source> weir_suites(std::vector<std::string> old_command,
                                    std::vector<std::string> new_command,
                                    const CompareOptions& options) {
  return std::make_unique<WeirSuites>(Both<Command>{std::move(old_command), std::move(new_command)},
                                      Both<std::string_view>{"Old", "New"}, options);
}

std::unique_ptr<Source> weir_alternatives(const std::vector<std::string>& command,
                                          std::span<const Alternatives> alternatives,
                                          const CompareOptions& options) {
  auto source = std::make_unique<WeirSuites>(
      Both<Command>{command, command}, Both<std::string_view>{"Baseline", "Candidate"}, options);
  for (const auto& [baseline, candidate] : alternatives) {
    source->add_case(fmt::format("{} vs {}", candidate, baseline), {baseline, candidate});
  }
  return source;
}

}  // namespace weir::compare
