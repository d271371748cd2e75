#include "gbench/family.hpp"

#include <fmt/format.h>

#include "micro/kind/keys.hpp"

namespace weir::gbench {
namespace {

void append(std::string& path, std::string_view part) {
  if (!path.empty() && !part.empty()) path += '/';
  path += part;
}

std::string argument_name(const Family& family, std::size_t index) {
  return index < family.argument_names.size() ? family.argument_names[index] : "";
}

}  // namespace

benchmark::BenchmarkName Instance::name() const {
  const micro::Case& set = family().described;
  benchmark::BenchmarkName name{.function_name = set.name};
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const std::string label = argument_name(family(), index);
    append(name.args, fmt::format("{}{}{}", label, label.empty() ? "" : ":", arguments[index]));
  }
  if (set.min_time) name.min_time = fmt::format("min_time:{:.3f}", set.min_time->count());
  if (set.warmup) name.min_warmup_time = fmt::format("min_warmup_time:{:.3f}", set.warmup->count());
  if (set.iterations) name.iterations = fmt::format("iterations:{}", *set.iterations);
  if (set.repetitions) name.repetitions = fmt::format("repeats:{}", *set.repetitions);
  if (set.timing.process_cpu) name.time_type = "process_time";
  if (set.timing.manual || family().uses_real_time) {
    append(name.time_type, set.timing.manual ? "manual_time" : "real_time");
  }
  if (!family().thread_counts.empty()) name.threads = fmt::format("threads:{}", threads);
  return name;
}

micro::Case Instance::describe() const {
  micro::Case described = family().described;
  described.name = name().str();
  described.family = family_number;
  described.threads = static_cast<std::uint64_t>(threads);
  if (!family().thread_counts.empty())
    micro::micro_kind().threads.set(described.parameters, threads);
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    std::string key = argument_name(family(), index);
    if (key.empty() || described.parameters.find(key) != nullptr) key = fmt::format("arg{}", index);
    described.parameters[key] = arguments[index];
  }
  return described;
}

std::vector<Instance> all_instances() {
  const std::vector<std::vector<std::int64_t>> no_arguments(1);
  const std::vector<int> one_thread{1};
  std::vector<Instance> instances;
  for (std::size_t number = 0; number < registered().size(); ++number) {
    benchmark::Benchmark& function = *registered()[number];
    const Family& family = Family::of(function);
    if (family.described.name.starts_with("DISABLED_")) continue;
    for (const auto& set : family.argument_sets.empty() ? no_arguments : family.argument_sets) {
      for (const int threads : family.thread_counts.empty() ? one_thread : family.thread_counts) {
        instances.push_back({&function, number, set, threads});
      }
    }
  }
  return instances;
}

}  // namespace weir::gbench

std::string benchmark::BenchmarkName::str() const {
  std::string whole;
  for (const std::string* part : {&function_name, &args, &min_time, &min_warmup_time, &iterations,
                                  &repetitions, &time_type, &threads}) {
    weir::gbench::append(whole, *part);
  }
  return whole;
}
