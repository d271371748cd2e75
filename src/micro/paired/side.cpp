#include "micro/paired/side.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "core/text.hpp"
#include "host/environment/kernel_text.hpp"
#include "host/process.hpp"
#include "micro/paired/turns.hpp"
#include "micro/session/selection.hpp"
#include "report/json.hpp"

namespace weir::micro {
namespace {

/// Enough for the pace and the counts.
constexpr Seconds survey_time{0.02};

Side* this_side = nullptr;

/// Google Benchmark puts it in the name.
bool asks_for_real_time(const Case& one) {
  return (one.name + '/').find("/real_time/") != std::string::npos;
}

}  // namespace

Side* Side::attach() {
  const char* value = std::getenv(side_variable);
  if (value == nullptr) return this_side;
  const std::string text = value;
  // It is not for the programs that this one starts.
  unsetenv(side_variable);
  const std::vector<std::string_view> words = split(text);
  if (words.size() != 2 || host::leading_integer(words[0]) != stage_version) {
    throw MeasureError("this suite is built on a release of Weir that the comparison cannot drive");
  }
  return this_side = new Side(words[1] == "0" ? 0 : 1);
}

Side::Side(std::size_t side) : stage_(Descriptor{host::shared_descriptor_number}), side_(side) {
  fcntl(stage_.descriptor(), F_SETFD, FD_CLOEXEC);
  for (const Run& run : stage_.read(Stage::director).value_or(std::vector<Run>{})) {
    orders_.push_back(to_order(run));
  }
  seat_.attached = true;
}

void Side::begin(const Round& round, const Options& options) {
  round_ = &round;
  options_ = &options;
  seat_.reads_results = options.front == Front::native;
  indices_.clear();
  std::vector<Run> listed;
  for (const std::size_t index : round.chosen()) {
    // As it comes back in an order.
    std::string name = namesakes_.unique(json::valid_utf8(round.cases()[index].name));
    if (orders_.empty()) listed.push_back(micro_run(name));
    indices_.emplace(std::move(name), index);
  }
  if (orders_.empty()) stage_.write(side_, std::move(listed));
}

Measurement* Side::next() {
  measurement_.reset();
  const std::uint32_t number = seat_.answered;
  if (number == orders_.size() || stage_.is_vacant(1 - side_)) return nullptr;
  const Order& order = orders_[number];
  const auto found = indices_.find(order.names.at(side_));
  if (found == indices_.end()) return nullptr;
  index_ = found->second;

  if (order.method == Method::whole) {
    // The other may still be starting up, or tearing down its last case.
    stage_.reach(side_, {number, 1});
    stage_.await(side_, {number, side_ == order.leader ? 1 : Position::end});
  }
  seat_.begun = number + 1;
  ++seat_.pulse;
  const Case& wanted = round_->cases()[index_];
  std::unique_ptr<Meter> meter = prepare(order);
  began_ = Clock::get().now();
  helpers_before_ = helpers_cpu_time();
  return &measurement_.emplace(micro_run(wanted.name), goal_, wanted.timing, std::move(meter));
}

std::unique_ptr<Meter> Side::prepare(const Order& order) {
  goal_ = goal_of(round_->cases()[index_], *options_);
  answer_ = {.fixed_iterations = goal_.iterations.value_or(0),
             .warmup = goal_.warmup > Goal{}.warmup ? goal_.warmup : Seconds{},
             .sample_time = goal_.sample_time};
  goal_.pulse = &seat_.pulse;
  goal_.min_time.reset();
  if (order.method == Method::survey) {
    goal_.precision = 0.5;
    goal_.time_limit = survey_time;
    goal_.warmup = Goal{}.warmup;
    return make_meter({});
  }
  goal_.iterations = order.slicing.at(side_).iterations;
  if (order.method == Method::whole) return std::make_unique<Meter>();
  return std::make_unique<Turns>(stage_, side_, seat_.answered, order, answer_);
}

void Side::describe_case(const Run& run) {
  const Case& wanted = round_->cases()[index_];
  const Sampler& sampler = measurement_.value().sampler();
  const Method method = orders_[seat_.answered].method;
  answer_.pace_ns = sampler.pace_ns();
  answer_.setup_time += answer_.wall_time;
  if (method != Method::slices) {
    answer_.setup_time -= sampler.wall_time();
    answer_.has_helpers = helpers_cpu_time() - helpers_before_ > 0.1 * sampler.wall_time();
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

void Side::record(Run run) {
  answer_.wall_time = Clock::get().seconds(Clock::get().now() - began_);
  if (run.status != Status::failed) describe_case(run);
  answer_.run = std::move(run);
  stage_.write(side_, {to_run(std::move(answer_))});
  const Position end{seat_.answered++, Position::end};
  stage_.reach(side_, end);
  stage_.await(side_, end);
}

}  // namespace weir::micro
