// What a suite's main() calls: it drives one session.

#include "gbench/program.hpp"

#include <sys/personality.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <functional>
#include <sstream>

#include <fmt/core.h>

#include <weir/environment.hpp>
#include <weir/report.hpp>

#include "gbench/complexity.hpp"
#include "gbench/measure.hpp"
#include "micro/session/session.hpp"
#include "micro/session/streams.hpp"

namespace weir::gbench {
namespace {

using benchmark::BenchmarkReporter;

struct Program {
  micro::Options defaults{.front = micro::Front::google};
  std::optional<micro::Session> session;
  Watchers watchers;
  /// The worst of its rounds.
  int status = 0;
};

Program& program() {
  static Program only;
  return only;
}

/// A program that has not called Initialize() is well under way, so it is not started again.
micro::Session& session() {
  if (!program().session) {
    std::vector<std::string> arguments{program_invocation_name};
    micro::Options given = micro::parse_options(arguments, options());
    given.in_process = true;
    program().session.emplace(std::move(given));
  }
  return *program().session;
}

/// A suite's own reporters, for one round. Either may be null.
class Reporters {
 public:
  Reporters(BenchmarkReporter* display, BenchmarkReporter* file)
      : display_(options().destination.json || options().destination.takes_stdout() ? nullptr
                                                                                    : display),
        file_(file) {
    if (file != nullptr && options().benchmark_out.empty()) {
      throw InputError("the program has a file reporter, so it needs --benchmark_out=FILE");
    }
  }

  void listen(micro::Listeners& listeners, std::span<const Instance> instances) const {
    if (display_ != nullptr) listeners.display = std::bind_front(report_rows, display_, instances);
    if (file_ != nullptr) listeners.file = std::bind_front(report_rows, file_, instances);
  }

  /// Whether they want the cases to run.
  bool open(std::span<const Instance> instances, std::span<const std::size_t> chosen) {
    if (display_ == nullptr && file_ == nullptr) return true;
    BenchmarkReporter::Context context;
    for (const std::size_t index : chosen) {
      const std::size_t width = instances[index].name().str().size() + sizeof "median";
      context.name_field_width = std::max(context.name_field_width, width);
    }
    if (file_ != nullptr) {
      // A case may change the working directory.
      path_ = std::filesystem::absolute(options().benchmark_out);
      file_->SetOutputStream(&stream_);
      file_->SetErrorStream(&stream_);
    }
    return (display_ == nullptr || display_->ReportContext(context)) &&
           (file_ == nullptr || file_->ReportContext(context));
  }

  void close() {
    for (BenchmarkReporter* reporter : {display_, file_}) {
      if (reporter == nullptr) continue;
      reporter->Finalize();
      reporter->GetOutputStream().flush();
    }
    if (file_ != nullptr) write_file(path_, stream_.view());
    if (display_ != nullptr && !display_->GetOutputStream()) {
      throw MeasureError("the program's reporter could not write its output");
    }
  }

 private:
  BenchmarkReporter* display_;
  BenchmarkReporter* file_;
  std::filesystem::path path_;
  /// What the file is to hold, so that the earlier one lasts until this is whole.
  std::ostringstream stream_;
};

std::size_t run_round(Reporters reporters) {
  const std::vector<Instance> instances = all_instances();
  std::vector<micro::Case> cases;
  cases.reserve(instances.size());
  for (const Instance& instance : instances) cases.push_back(instance.describe());

  micro::Listeners listeners{
      .after_family = [&](auto runs, std::span<const micro::GoogleRow> rows) {
        return complexity_rows(instances[rows.front().case_index], runs, rows);
      }};
  reporters.listen(listeners, instances);
  const std::size_t chosen = session().begin(std::move(cases), std::move(listeners));
  const bool measures = chosen > 0 && !options().list_tests;
  if (measures && reporters.open(instances, session().chosen())) {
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
  const std::size_t count = run_round({display, file});
  chosen_by = usual;
  return count;
} catch (const std::exception& error) {
  exit_with(error);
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
  options() = has_arguments ? weir::micro::parse_options(*argc, argv, options())
                            : weir::micro::parse_options(bare, options());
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
    weir::micro::remark(
        fmt::format("unrecognized command-line flag \"{}\"; --help lists them", argv[index]));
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

void Shutdown() { options().context = {}; }

void AddCustomContext(const std::string& key, const std::string& value) {
  if (options().context.find(key) == nullptr) {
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

int internal::run_main(int argc, char** argv) {
  Initialize(&argc, argv);
  if (ReportUnrecognizedArguments(argc, argv)) return 2;
  RunSpecifiedBenchmarks();
  Shutdown();
  return program().status;
}

}  // namespace benchmark
