// The C++ front: <weir/bench.hpp>.

#include <weir/bench.hpp>

#include <cstdlib>

#include "micro/front.hpp"
#include "micro/suite_state.hpp"

namespace weir {
namespace detail {

Settings::Settings(std::string_view name) : case_(new micro::Case{.name = std::string{name}}) {}

Settings::Settings(const Settings& other)
    : items(other.items), bytes(other.bytes), case_(new micro::Case{*other.case_}) {}

Settings::Settings(Settings&& other) noexcept
    : items(other.items), bytes(other.bytes), case_(std::exchange(other.case_, nullptr)) {}

Settings::~Settings() { delete case_; }

void Settings::set_iterations(std::uint64_t count) { case_->iterations = count; }

void Settings::set_min_time(double seconds) { case_->min_time = Seconds{seconds}; }

void Settings::add_parameter(std::string_view name, std::int64_t value) {
  micro::add_parameter(*case_, name, value);
}
void Settings::add_parameter(std::string_view name, double value) {
  micro::add_parameter(*case_, name, value);
}
void Settings::add_parameter(std::string_view name, std::string_view value) {
  micro::add_parameter(*case_, name, value);
}

std::uint64_t Loop::next() { return measurement_.next(); }
void Loop::pause() { measurement_.stopwatch().pause(); }
void Loop::resume() { measurement_.stopwatch().resume(); }
void Loop::fail_check() { measurement_.fail(micro::failed_check); }
void Loop::fail_by_exception() { measurement_.fail_by_exception(); }

void Loop::set_work(Work total, std::uint64_t iterations) {
  const auto each = [iterations](std::uint64_t sum) {
    return static_cast<double>(sum) / static_cast<double>(iterations);
  };
  micro::set_work(measurement_, each(total.items), each(total.bytes));
}

}  // namespace detail

void Suite::State::measure(const Entry& entry, micro::CaseMeasurement& measurement) const {
  const auto bind =
      [&](const std::unique_ptr<detail::Hook>& hook) -> decltype(micro::Hooks::before) {
    if (!hook) return {};
    return
        [&](std::uint64_t iterations) { hook->call(entry.settings.described().name, iterations); };
  };
  measurement.set_hooks({bind(before), bind(after)});
  micro::set_work(measurement, entry.settings.items, entry.settings.bytes);
  detail::Loop loop(measurement);
  try {
    entry.body->run(loop);
  } catch (...) {
    measurement.fail_by_exception();
  }
}

Suite::Suite(int& argc, char** argv) {
  try {
    state_ = new State(micro::parse_options(argc, argv));
  } catch (const std::exception& error) {
    std::exit(micro::complain(error));
  }
}

Suite::~Suite() { delete state_; }

void Suite::add(detail::Settings settings, detail::Body* body) {
  state_->entries.push_back({std::move(settings), std::unique_ptr<detail::Body>{body}});
}

void Suite::set_hook(bool after, detail::Hook* hook) {
  (after ? state_->after : state_->before).reset(hook);
}

int Suite::run(void (*empty_loop)(std::uint64_t)) try {
  micro::Session& session = state_->session;
  std::vector<micro::Case> cases;
  for (const State::Entry& entry : state_->entries) cases.push_back(entry.settings.described());
  const micro::Session::FollowUp follow_up =
      state_->plan_comparisons ? state_->plan_comparisons(cases) : nullptr;
  session.begin(std::move(cases));
  const double empty_loop_ns = micro::time_empty_loop(empty_loop);
  while (micro::CaseMeasurement* measurement = session.next()) {
    measurement->context.empty_loop_ns = empty_loop_ns;
    state_->measure(state_->entries[session.case_index()], *measurement);
    session.record(measurement->finish());
  }
  if (follow_up) session.follow_up(follow_up);
  return session.report();
} catch (const std::exception& error) {
  return micro::complain(error);
}

const Result& Suite::result() const { return state_->session.result(); }

}  // namespace weir
