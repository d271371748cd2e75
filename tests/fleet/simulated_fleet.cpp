// Records a simulated fleet, and prints how long that took and what was found, as JSON.
//
//     simulated_fleet '{"hosts": 64, "faults": [{"sender": 3, "speed": 0.5}], "out": "fleet.json"}'
//
// The keys are those of simulation.hpp's Model and Fault, and: "out", "page", "names", "anonymous",
// and "rounds", after which it ends as a job that is killed does.

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include <weir/report.hpp>

#include "fleet/simulation.hpp"
#include "report/json.hpp"
#include "report/lookup.hpp"

namespace {

using namespace weir;
using namespace weir::fleet::simulation;
using report::is_true;
using report::list_at;
using report::text_at;

template <class T>
void read(const Fields& fields, std::string_view key, T& number) {
  if (const Value* value = fields.find(key)) number = static_cast<T>(value->number());
}

Model model_of(const Fields& given) {
  Model model{.latency = is_true(given, "latency"),
              .udp = is_true(given, "udp"),
              .paced = is_true(given, "paced")};
  if (given.find("pattern") != nullptr) model.pattern = text_at(given, "pattern");
  read(given, "hosts", model.hosts);
  read(given, "noise", model.noise);
  read(given, "lasting_noise", model.lasting_noise);
  read(given, "flukes", model.flukes);
  read(given, "far_speed", model.far_speed);
  read(given, "ranks_on_a_host", model.ranks_on_a_host);
  read(given, "seed", model.seed);
  for (const Value& first : list_at(given, "racks")) {
    model.racks.push_back(static_cast<std::size_t>(first.integer()));
  }
  for (const Value& one : list_at(given, "faults")) {
    Fault& fault = model.faults.emplace_back(Fault{.fails = is_true(one.fields(), "fails")});
    read(one.fields(), "sender", fault.sender);
    read(one.fields(), "receiver", fault.receiver);
    read(one.fields(), "speed", fault.speed);
    read(one.fields(), "loss", fault.loss);
    read(one.fields(), "chance", fault.chance);
  }
  return model;
}

void simulate(const Fields& given) {
  Fleet fleet{model_of(given)};
  fleet.setup.file = text_at(given, "out");
  fleet.setup.anonymous = is_true(given, "anonymous");
  const List& names = list_at(given, "names");
  for (std::size_t at = 0; at < names.size(); ++at) fleet.hosts.at(at).name = names[at].text();
  Fields printed;
  const auto time = [&](std::string_view key, const std::function<void()>& call) {
    const auto start = std::chrono::steady_clock::now();
    call();
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printed[key] = report::number_at(printed, key).value_or(0) + took.count();
  };
  fleet.around_each_run = [&](const auto& call) { time("record_seconds", call); };
  fleet::FleetRecorder recorder{fleet.setup, fleet.hosts};
  std::size_t rounds = fleet.setup.planned_rounds;
  read(given, "rounds", rounds);
  for (std::size_t number = 0; number < rounds; ++number) {
    fleet.measure(recorder, fleet.round(number), fleet.setup.pattern == "incast");
  }
  if (given.find("rounds") != nullptr) std::_Exit(0);
  List checks;
  for (std::vector<fleet::HostPair> pairs; true; fleet.measure(recorder, pairs)) {
    time("verdict_seconds", [&] { pairs = recorder.suspects(); });
    if (pairs.empty()) break;
    checks.emplace_back(pairs.size());
  }
  NamedResult input{"simulated"};
  time("finish_seconds", [&] { input.result = recorder.finish(); });
  if (const std::string_view page = text_at(given, "page"); !page.empty()) {
    time("page_seconds", [&] { write_file(page, to_html({&input, 1})); });
  }
  printed["checks"] = std::move(checks);
  printed["verdict"] = input.result.runs.front().details.at("verdict");
  std::puts(json::write(printed).c_str());
}

}  // namespace

int main(int count, char** arguments) try {
  simulate(json::read(count > 1 ? arguments[1] : "{}").fields());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
