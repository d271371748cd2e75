// The C front: <weir/bench.h>.

#include <weir/bench.h>

#include <cmath>
#include <deque>

#include <weir/bench_detail.hpp>

#include "core/c_calls.hpp"
#include "core/require.hpp"
#include "micro/front.hpp"
#include "micro/session/session.hpp"
#include "micro/session/streams.hpp"

using weir::given;
using weir::InputError;
using weir::require;
namespace micro = weir::micro;

// NOLINTBEGIN(readability-identifier-naming): these are the C API's names.
struct weir_case {
  weir_suite* suite;
  std::size_t index;
  micro::Case described;
  weir_function* function;
  void* data;
  double items = 0;
  double bytes = 0;

  /// Only while it runs.
  micro::CaseMeasurement* measurement = nullptr;
  bool checked = false;
  bool has_looped = false;
};

struct weir_suite {
  enum class Progress { describing, running, finished, reported };

  std::optional<micro::Session> session;
  /// A deque, so that a case stays where it is.
  std::deque<weir_case> cases;
  weir_hook* before = nullptr;
  weir_hook* after = nullptr;
  void* hook_data = nullptr;

  Progress progress = Progress::describing;
  weir_case* running = nullptr;
  double empty_loop_ns = 0;
  /// What the cases came to; an error counts for more.
  int status = 0;
  weir::KeptError error;
};
// NOLINTEND(readability-identifier-naming)

namespace {

bool has_error(const weir_suite* suite) { return weir::status_of(suite) != 0; }

/// Does `work` unless there has been an error, and keeps what it throws: as the failure of the
/// running case if there is one, or else as the suite's error.
template <class Work>
void guarded(weir_suite* suite, Work work) noexcept {
  if (has_error(suite)) return;
  suite->error.guard([&] {
    try {
      work();
    } catch (const std::exception& error) {
      if (suite->running == nullptr) throw;
      suite->running->measurement->fail(fmt::format("Error: {}.", error.what()));
    }
  });
}

/// The same, with the case's name before the message of an InputError.
template <class Work>
void guarded(weir_case* bench, Work work) noexcept {
  if (bench == nullptr) return;
  guarded(bench->suite, [&] {
    try {
      work();
    } catch (const InputError& error) {
      throw InputError(fmt::format("case \"{}\": {}", bench->described.name, error.what()));
    }
  });
}

void expect_describing(const weir_suite& suite, std::string_view what) {
  require(suite.progress == weir_suite::Progress::describing,
          fmt::format("{} must be given before the suite runs", what));
}

micro::Case& description(weir_case* bench, std::string_view what) {
  expect_describing(*bench->suite, what);
  return bench->described;
}

micro::CaseMeasurement& measurement_of(const weir_case* bench) {
  if (bench->measurement == nullptr) {
    throw InputError("it is not running, so it cannot be checked, timed or failed");
  }
  return *bench->measurement;
}

double amount(double count, std::string_view what) {
  if (!std::isfinite(count) || count < 0) {
    throw InputError(fmt::format("{} must be finite and 0 or more, not {}", what, count));
  }
  return count;
}

template <class T>
void set_parameter(weir_case* bench, const char* name, T value) {
  micro::add_parameter(description(bench, "parameters"), given(name, "a parameter's name"), value);
}

void set_context(weir_suite* suite, const char* key, weir::Value value) {
  expect_describing(*suite, "the context");
  suite->session.value().options().context[given(key, "a context key")] = std::move(value);
}

void begin_suite(weir_suite& suite) {
  suite.progress = weir_suite::Progress::running;
  std::vector<micro::Case> cases;
  cases.reserve(suite.cases.size());
  for (const weir_case& bench : suite.cases) cases.push_back(bench.described);
  suite.session.value().begin(std::move(cases));
  suite.empty_loop_ns = micro::time_empty_loop(weir::detail::empty_loop);
}

void begin_case(weir_case& bench, micro::CaseMeasurement& measurement) {
  const auto bind = [&bench](weir_hook* hook) -> decltype(micro::Hooks::before) {
    if (hook == nullptr) return {};
    return [&bench, hook](std::uint64_t iterations) {
      hook(bench.described.name.c_str(), iterations, bench.suite->hook_data);
    };
  };
  measurement.set_hooks({bind(bench.suite->before), bind(bench.suite->after)});
  measurement.context.empty_loop_ns = bench.suite->empty_loop_ns;
  bench.measurement = &measurement;
  bench.checked = bench.has_looped = false;
  bench.suite->running = &bench;
}

void end_case(weir_case& bench) {
  weir_suite& suite = *bench.suite;
  micro::CaseMeasurement& measurement = *std::exchange(bench.measurement, nullptr);
  suite.running = nullptr;
  micro::set_work(measurement, bench.items, bench.bytes);
  suite.session.value().record(measurement.finish());
}

micro::Options options_from(const weir_defaults& defaults) {
  micro::Options options;
  if (amount(defaults.min_time, "min_time") > 0) {
    options.goal.min_time = weir::Seconds{defaults.min_time};
  }
  if (amount(defaults.sample_time, "sample_time") > 0) {
    options.goal.sample_time = weir::Seconds{defaults.sample_time};
  }
  options.silent_with_file = defaults.silent_with_file != 0;
  options.fork_worker = defaults.fork_worker != 0;
  return options;
}

}  // namespace

weir_suite* weir_suite_open(int* argc, char** argv) {
  return weir_suite_open_with(argc, argv, nullptr);
}

weir_suite*(weir_suite_open_with)(int* argc, char** argv, const weir_defaults* defaults) {
  return weir_suite_open_sized(argc, argv, defaults,
                               offsetof(weir_defaults, fork_worker) + sizeof(int));
}

weir_suite* weir_suite_open_sized(int* argc, char** argv, const weir_defaults* defaults,
                                  size_t size) {
  auto* const suite = new (std::nothrow) weir_suite;
  guarded(suite, [&] {
    require(argc != nullptr && argv != nullptr && *argc >= 1,
            "a suite needs main()'s argc and argv");
    const weir_defaults chosen = weir::given_options(defaults, size);
    suite->session.emplace(micro::parse_options(*argc, argv, options_from(chosen)));
  });
  return suite;
}

weir_case* weir_suite_add(weir_suite* suite, const char* name, weir_function* function,
                          void* data) {
  weir_case* added = nullptr;
  guarded(suite, [&] {
    expect_describing(*suite, "cases");
    micro::Case described{.name = std::string{given(name, "a case's name")}};
    suite->cases.push_back({suite, suite->cases.size(), std::move(described), function, data});
    added = &suite->cases.back();
  });
  return added;
}

void weir_case_integer_parameter(weir_case* bench, const char* name, int64_t value) {
  guarded(bench, [&] { set_parameter(bench, name, value); });
}

void weir_case_real_parameter(weir_case* bench, const char* name, double value) {
  guarded(bench, [&] {
    if (!std::isfinite(value)) throw InputError("a parameter must be finite");
    set_parameter(bench, name, value);
  });
}

void weir_case_text_parameter(weir_case* bench, const char* name, const char* value) {
  guarded(bench, [&] { set_parameter(bench, name, given(value, "a parameter's value")); });
}

void weir_case_iterations(weir_case* bench, uint64_t count) {
  guarded(bench, [&] { description(bench, "iterations").iterations = count; });
}

void weir_case_min_time(weir_case* bench, double seconds) {
  guarded(bench, [&] { description(bench, "min_time").min_time = weir::Seconds{seconds}; });
}

void weir_case_items(weir_case* bench, double count) {
  guarded(bench, [&] { bench->items = amount(count, "items"); });
}

void weir_case_bytes(weir_case* bench, double count) {
  guarded(bench, [&] { bench->bytes = amount(count, "bytes"); });
}

void weir_suite_hooks(weir_suite* suite, weir_hook* before, weir_hook* after, void* data) {
  guarded(suite, [&] {
    expect_describing(*suite, "hooks");
    suite->before = before;
    suite->after = after;
    suite->hook_data = data;
  });
}

void weir_suite_context_text(weir_suite* suite, const char* key, const char* value) {
  guarded(suite, [&] { set_context(suite, key, given(value, "a context value")); });
}

void weir_suite_context_boolean(weir_suite* suite, const char* key, int value) {
  guarded(suite, [&] { set_context(suite, key, value != 0); });
}

void weir_case_check(weir_case* bench, int passed) {
  guarded(bench, [&] {
    micro::CaseMeasurement& measurement = measurement_of(bench);
    bench->checked = true;
    if (passed == 0) measurement.fail(micro::failed_check);
  });
}

void weir_case_skip_check(weir_case* bench) { weir_case_check(bench, 1); }

void weir_case_fail(weir_case* bench, const char* reason) {
  guarded(bench, [&] { measurement_of(bench).fail(std::string{given(reason, "the reason")}); });
}

uint64_t weir_case_next(weir_case* bench) {
  std::uint64_t count = 0;
  guarded(bench, [&] {
    micro::CaseMeasurement& measurement = measurement_of(bench);
    if (!bench->checked) {
      measurement.fail("It needs weir_case_check(), or weir_case_skip_check(), before its loop.");
    }
    if (bench->has_looped) {
      measurement.fail("It has a second loop; give each loop a case of its own.");
    }
    count = measurement.next();
    bench->has_looped = count == 0;
  });
  return count;
}

void weir_case_pause(weir_case* bench) {
  guarded(bench, [&] { measurement_of(bench).stopwatch().pause(); });
}

void weir_case_resume(weir_case* bench) {
  guarded(bench, [&] { measurement_of(bench).stopwatch().resume(); });
}

void weir_case_time_empty_loop(weir_case* bench, void (*loop)(uint64_t)) {
  guarded(bench, [&] {
    if (loop == nullptr) throw InputError("the empty loop is null");
    measurement_of(bench).context.empty_loop_ns = micro::time_empty_loop(loop);
  });
}

uint64_t weir_case_index(const weir_case* bench) { return bench != nullptr ? bench->index : 0; }

weir_case* weir_suite_next(weir_suite* suite) {
  guarded(suite, [&] {
    if (suite->progress == weir_suite::Progress::describing) begin_suite(*suite);
    if (suite->progress != weir_suite::Progress::running) return;
    if (suite->running != nullptr) end_case(*suite->running);
    micro::Session& session = suite->session.value();
    if (micro::CaseMeasurement* measurement = session.next()) {
      begin_case(suite->cases[session.case_index()], *measurement);
    } else {
      suite->progress = weir_suite::Progress::finished;
    }
    suite->status = session.status();
  });
  return has_error(suite) ? nullptr : suite->running;
}

void weir_suite_run(weir_suite* suite) {
  while (weir_case* bench = weir_suite_next(suite)) {
    guarded(bench, [&] {
      if (bench->function == nullptr) throw InputError("its function is null");
      try {
        bench->function(bench, bench->data);
      } catch (...) {
        measurement_of(bench).fail_by_exception();
      }
    });
  }
}

int weir_suite_report(weir_suite* suite) {
  guarded(suite, [&] {
    if (suite->progress == weir_suite::Progress::reported) return;
    if (suite->running != nullptr) end_case(*suite->running);
    if (suite->progress != weir_suite::Progress::finished)
      throw InputError("run all the cases before the report");
    suite->progress = weir_suite::Progress::reported;
    suite->status = suite->session.value().report();
  });
  return weir_suite_status(suite);
}

int weir_suite_main(weir_suite* suite) {
  weir_suite_run(suite);
  const int status = weir_suite_report(suite);
  if (const char* error = weir_suite_error(suite)) micro::remark(error);
  weir_suite_close(suite);
  return status;
}

int weir_suite_metric(weir_suite* suite, const char* name, const char* metric, double* value) {
  std::optional<double> number;
  guarded(suite, [&] {
    for (const weir::Run& run : suite->session.value().result().runs) {
      if (run.name == given(name, "the name")) number = run.metrics.number(given(metric, "metric"));
    }
  });
  if (number && value != nullptr) *value = *number;
  return number ? 1 : 0;
}

int weir_suite_status(const weir_suite* suite) {
  return has_error(suite) ? weir::status_of(suite) : suite->status;
}

const char* weir_suite_error(const weir_suite* suite) { return weir::message_of(suite); }

void weir_suite_close(weir_suite* suite) { delete suite; }
