#include "micro/paired/side.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "core/text.hpp"
#include "host/kernel_file.hpp"
#include "host/process.hpp"
#include "micro/paired/turns.hpp"
#include "report/json.hpp"

namespace weir::micro {
namespace {

/// Enough for the pace and the counts.
constexpr Seconds survey_time{0.02};

ComparedSuite* this_side = nullptr;

/// Google Benchmark puts it in the name.
bool asks_for_real_time(const Case& one) {
  return (one.name + '/').find("/real_time/") != std::string::npos;
}

}  // namespace

ComparedSuite* ComparedSuite::attach() {
  const char* value = std::getenv(side_variable);
  if (value == nullptr) return this_side;
  const std::string text = value;
  // It is not for the programs that this one starts.
  unsetenv(side_variable);
  const std::vector<std::string_view> words = split(text);
  if (words.size() != 2 || host::leading_integer(words[0]) != board_version) {
    throw MeasureError("this suite is built on a release of Weir that the comparison cannot drive");
  }
  return this_side = new ComparedSuite(words[1] == "0" ? 0 : 1);
}

ComparedSuite::ComparedSuite(std::size_t side)
    : board_(Descriptor{host::shared_descriptor_number}), side_(side) {
  fcntl(board_.descriptor(), F_SETFD, FD_CLOEXEC);
  for (const Run& run : board_.read(PairBoard::comparison).value_or(std::vector<Run>{})) {
    orders_.push_back(to_order(run));
  }
  state_.attached = true;
}

void ComparedSuite::begin(const Round& round, const Options& options) {
  round_ = &round;
  options_ = &options;
  state_.reads_results = options.front == Front::native;
  indices_.clear();
  std::vector<Run> listed;
  for (const std::size_t index : round.chosen()) {
    // As it comes back in an order.
    std::string name = namesakes_.unique(json::valid_utf8(round.cases()[index].name));
    if (orders_.empty()) listed.push_back(micro_run(name));
    indices_.emplace(std::move(name), index);
  }
  if (orders_.empty()) board_.write(side_, std::move(listed));
}

CaseMeasurement* ComparedSuite::next() {
  measurement_.reset();
  const std::uint32_t number = state_.answered;
  if (number == orders_.size() || board_.has_ended(1 - side_)) return nullptr;
  const SideOrder& order = orders_[number];
  const auto found = indices_.find(order.names.at(side_));
  if (found == indices_.end()) return nullptr;
  index_ = found->second;

  if (order.method == Method::whole) {
    // The other may still be starting up, or tearing down its last case.
    board_.reach(side_, {number, 1});
    board_.await(side_, {number, side_ == order.leader ? 1 : SidePosition::end});
  }
  state_.begun = number + 1;
  ++state_.pulse;
  const Case& wanted = round_->cases()[index_];
  std::unique_ptr<Meter> meter = prepare(order);
  began_ = Clock::get().now();
  helpers_before_ = helpers_cpu_time();
  return &measurement_.emplace(micro_run(wanted.name), goal_, wanted.timing, std::move(meter));
}

std::unique_ptr<Meter> ComparedSuite::prepare(const SideOrder& order) {
  goal_ = goal_of(round_->cases()[index_], *options_);
  answer_ = {.fixed_iterations = goal_.iterations.value_or(0),
             .warmup = goal_.warmup > Goal{}.warmup ? goal_.warmup : Seconds{},
             .sample_time = goal_.sample_time};
  goal_.on_sample = [this] { state_.pulse.fetch_add(1, std::memory_order_relaxed); };
  goal_.min_time.reset();
  const std::uint64_t iterations = order.slicing.at(side_).iterations;
  if (order.method == Method::survey && iterations > 0) {
    if (!goal_.iterations) goal_.visit_iterations = iterations;
    return make_meter({});
  }
  if (order.method == Method::survey) {
    goal_.has_visits = true;
    goal_.watch = Seconds{0.003};
    goal_.time_limit = survey_time;
    goal_.warmup = Goal{}.warmup;
    return make_meter({});
  }
  goal_.iterations = iterations;
  if (order.method == Method::whole) return std::make_unique<Meter>();
  return std::make_unique<TurnTaker>(board_, side_, state_.answered, order, answer_);
}

void ComparedSuite::describe_case(const Run& run) {
  const Case& wanted = round_->cases()[index_];
  const Sampler& sampler = measurement_.value().sampler();
  const Method method = orders_[state_.answered].method;
  answer_.pace_ns = sampler.pace_ns();
  answer_.setup_time += answer_.wall_time;
  if (method != Method::slices) {
    answer_.setup_time -= sampler.wall_time();
    answer_.has_helpers =
        helpers_cpu_time() - helpers_before_ > helpers_share * sampler.wall_time();
    answer_.had_any_helpers = answer_.has_helpers;
  }
  // A front that times its own threads does not use the meter.
  const MicroKind& keys = micro_kind();
  answer_.can_be_sliced = !wanted.timing.manual && keys.page_faults.each.of(run);
  answer_.waits = answer_.waits || asks_for_real_time(wanted) || method == Method::whole;
  if (method == Method::whole) {
    answer_.slices = {{keys.real_time.of(run).value(), keys.cpu_time.of(run).value()}};
  }
}

void ComparedSuite::record(Run run) {
  answer_.wall_time = Clock::get().seconds(Clock::get().now() - began_);
  if (run.status != Status::failed) describe_case(run);
  answer_.run = std::move(run);
  board_.write(side_, {to_run(std::move(answer_))});
  const SidePosition end{state_.answered++, SidePosition::end};
  board_.reach(side_, end);
  board_.await(side_, end);
}

}  // namespace weir::micro
