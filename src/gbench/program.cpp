// What a suite's main() calls: it drives one session.

#include "gbench/program.hpp"

#include <sys/personality.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <iostream>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "core/flag_name.hpp"
#include "gbench/complexity.hpp"
#include "gbench/measure.hpp"
#include "gbench/own_reporters.hpp"
#include "micro/session/flags.hpp"
#include "micro/session/session.hpp"
#include "micro/session/stdout_claim.hpp"
#include "micro/session/streams.hpp"

namespace weir::gbench {
namespace {

using benchmark::BenchmarkReporter;
using Context = std::map<std::string, std::string>;

struct Program {
  micro::Options defaults{.front = micro::Front::google, .own_main = true};
  /// It owns this, which the program may replace.
  Context* context = nullptr;
  std::optional<micro::Session> session;
  Watchers watchers;
  /// The worst of its rounds.
  int status = 0;
};

Program& program() {
  // Never destroyed: freeing a large suite's runs one by one would only hold up the exit.
  static Program& only = *new Program;
  return only;
}

Context& global_context() {
  if (program().context == nullptr) program().context = new Context;
  return *program().context;
}

/// The program may read and change the global context, so the outputs' is a copy of that.
void publish_context() {
  options().context = {};
  if (program().context == nullptr) return;
  for (const auto& [key, value] : *program().context) options().context[key] = value;
}

void take_options(micro::Options given) {
  for (const auto& [key, value] : given.context) global_context()[key] = value.text();
  if (given.dry_run) global_context().emplace("dry_run", "true");
  options() = std::move(given);
  publish_context();
}

/// A program that has not called Initialize() is well under way, so it is not started again.
micro::Session& session() {
  if (!program().session) {
    std::vector<std::string> arguments{program_invocation_name};
    name_flags_as(Spelling::variable);
    take_options(micro::parse_options(arguments, options()));
    options().in_process = true;
    program().session.emplace(options());
  }
  return *program().session;
}

std::size_t run_round(BenchmarkReporter* display, BenchmarkReporter* file) {
  const std::vector<Instance> instances = all_instances();
  OwnReporters reporters(display, file, instances);
  publish_context();
  std::vector<micro::Case> cases;
  cases.reserve(instances.size());
  for (const Instance& instance : instances) cases.push_back(instance.describe());

  micro::Listeners listeners{.after_family = [&](std::span<const micro::GoogleRow> rows) {
    return complexity_rows(instances[rows.front().case_index], rows);
  }};
  reporters.listen(listeners);
  const std::size_t chosen = session().begin(std::move(cases), std::move(listeners));
  const bool measures = chosen > 0 && !options().list_tests;
  if (measures && reporters.open(session().chosen())) {
    while (micro::CaseMeasurement* measurement = session().next()) {
      const Instance& instance = instances[session().case_index()];
      session().record(measure(instance, *measurement, program().watchers));
    }
  }
  program().status = std::max(program().status, session().report());
  if (measures) reporters.close();
  return chosen;
}

std::size_t run(BenchmarkReporter* display, BenchmarkReporter* file,
                std::optional<std::string> filter) try {
  std::string& chosen_by = session().options().filter;
  const std::string usual = filter ? std::exchange(chosen_by, *filter) : chosen_by;
  const std::size_t count = run_round(display, file);
  chosen_by = usual;
  return count;
} catch (const std::exception& error) {
  exit_with(error);
}

std::string advice_on(std::string_view unknown) {
  micro::Options unused;
  const std::string_view name = unknown.substr(0, unknown.find('='));
  if (micro::suite_flags(unused).find(name) == nullptr || flag_name(name) == name) {
    return "--help lists them";
  }
  return "in a suite with a main() of its own, Weir's is " + flag_name(name);
}

}  // namespace

micro::Options& options() {
  return program().session ? program().session->options() : program().defaults;
}

}  // namespace weir::gbench

namespace benchmark {

using namespace weir::gbench;

void PrintDefaultHelp() { weir::micro::print(weir::micro::describe_flags()); }

void Initialize(int* argc, char** argv, void (*print_help)()) try {
  std::vector<std::string> bare{program_invocation_name};
  const bool has_arguments = argc != nullptr && *argc > 0 && argv != nullptr;
  if (options().own_main) {
    weir::name_flags_as(has_arguments ? weir::Spelling::prefixed : weir::Spelling::variable);
  }
  publish_context();
  take_options(has_arguments ? weir::micro::parse_options(*argc, argv, options())
                             : weir::micro::parse_options(bare, options()));
  weir::micro::claim_stdout(options());
  if (options().help) {
    (print_help != nullptr ? print_help : PrintDefaultHelp)();
    std::exit(EXIT_SUCCESS);
  }
  if (!program().session) program().session.emplace(options());
} catch (const std::exception& error) {
  exit_with(error);
}

bool ReportUnrecognizedArguments(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) {
    weir::micro::remark(fmt::format("unrecognized command-line flag \"{}\"; {}", argv[index],
                                    advice_on(argv[index])));
  }
  return argc > 1;
}

void MaybeReenterWithoutASLR(int /*argc*/, char** argv) {
  // A security module may clear the setting at each exec, so it is tried only once.
  constexpr const char* tried = "WEIR_REENTERED";
  constexpr unsigned long query = 0xffffffff;
  const int present = personality(query);
  if (present < 0 || (present & ADDR_NO_RANDOMIZE) != 0 || std::getenv(tried) != nullptr) return;
  if (argv == nullptr || personality(static_cast<unsigned>(present) | ADDR_NO_RANDOMIZE) < 0)
    return;
  std::error_code unknown;
  setenv(tried, "1", 1);
  execv(std::filesystem::read_symlink("/proc/self/exe", unknown).c_str(), argv);
}

std::size_t RunSpecifiedBenchmarks() { return run(nullptr, nullptr, {}); }

std::size_t RunSpecifiedBenchmarks(std::string filter) {
  return run(nullptr, nullptr, std::move(filter));
}

std::size_t RunSpecifiedBenchmarks(BenchmarkReporter* display, BenchmarkReporter* file) {
  return run(display, file, {});
}

std::size_t RunSpecifiedBenchmarks(BenchmarkReporter* display, std::string filter) {
  return run(display, nullptr, std::move(filter));
}

std::size_t RunSpecifiedBenchmarks(BenchmarkReporter* display, BenchmarkReporter* file,
                                   std::string filter) {
  return run(display, file, std::move(filter));
}

void Shutdown() {
  delete std::exchange(program().context, nullptr);
  publish_context();
}

void AddCustomContext(const std::string& key, const std::string& value) {
  if (global_context().emplace(key, value).second) {
    options().context[key] = value;
  } else {
    weir::micro::remark(fmt::format("the context already has \"{}\", and keeps its value", key));
  }
}

std::string GetBenchmarkFilter() { return options().filter; }
void SetBenchmarkFilter(std::string filter) { options().filter = std::move(filter); }

TimeUnit GetDefaultTimeUnit() {
  return to_google(options().time_unit.value_or(weir::micro::TimeUnit::ns));
}
void SetDefaultTimeUnit(TimeUnit unit) { options().time_unit = to_weir(unit); }

int32_t GetBenchmarkVerbosity() { return options().verbosity; }
std::string GetBenchmarkVersion() { return fmt::format("weir {}", weir::version()); }

void RegisterMemoryManager(MemoryManager* manager) { program().watchers.memory = manager; }
void RegisterProfilerManager(ProfilerManager* manager) { program().watchers.profiler = manager; }

void internal::set_loop_hook(bool after, LoopHook* hook) {
  (after ? program().watchers.after_loop : program().watchers.before_loop).reset(hook);
}

std::map<std::string, std::string>*& internal::GetGlobalContext() { return program().context; }

int internal::InitializeStreams() {
  static const std::ios_base::Init streams;
  return 0;
}

void internal::UseCharPointer(const volatile char* /*pointer*/) {}

int internal::run_main(int argc, char** argv) {
  options().own_main = false;
  Initialize(&argc, argv);
  if (ReportUnrecognizedArguments(argc, argv)) return 2;
  RunSpecifiedBenchmarks();
  Shutdown();
  return program().status;
}

}  // namespace benchmark
