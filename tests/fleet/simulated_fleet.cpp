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

namespace {

using namespace weir;
using namespace weir::fleet::simulation;

template <class T>
void read(Node fields, std::string_view key, T& number) {
  if (const auto value = fields[key].number()) number = static_cast<T>(*value);
}

Model model_of(Node given) {
  Model model{.latency = given["latency"].is_true(),
              .udp = given["udp"].is_true(),
              .paced = given["paced"].is_true()};
  if (given["pattern"].exists()) model.pattern = given["pattern"].string();
  read(given, "hosts", model.hosts);
  read(given, "noise", model.noise);
  read(given, "lasting_noise", model.lasting_noise);
  read(given, "flukes", model.flukes);
  read(given, "far_speed", model.far_speed);
  read(given, "ranks_on_a_host", model.ranks_on_a_host);
  read(given, "seed", model.seed);
  for (const Value& first : given["racks"].list()) {
    model.racks.push_back(static_cast<std::size_t>(first.integer()));
  }
  for (const Value& one : given["faults"].list()) {
    Fault& fault = model.faults.emplace_back(Fault{.fails = Node{one}["fails"].is_true()});
    read(Node{one}, "sender", fault.sender);
    read(Node{one}, "receiver", fault.receiver);
    read(Node{one}, "speed", fault.speed);
    read(Node{one}, "loss", fault.loss);
    read(Node{one}, "chance", fault.chance);
  }
  return model;
}

void simulate(Node given) {
  SimulatedFleet fleet{model_of(given)};
  fleet.setup.file = given["out"].string();
  fleet.setup.anonymous = given["anonymous"].is_true();
  const List& names = given["names"].list();
  for (std::size_t at = 0; at < names.size(); ++at) fleet.hosts.at(at).name = names[at].text();
  Fields printed;
  const auto time = [&](std::string_view key, const std::function<void()>& call) {
    const auto start = std::chrono::steady_clock::now();
    call();
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printed[key] = Node{printed}[key].number().value_or(0) + took.count();
  };
  fleet.around_each_run = [&](const auto& call) { time("record_seconds", call); };
  fleet::FleetRecorder recorder{fleet.setup, fleet.hosts};
  std::size_t rounds = fleet.setup.planned_rounds;
  read(given, "rounds", rounds);
  for (std::size_t number = 0; number < rounds; ++number) {
    fleet.measure(recorder, fleet.round(number), fleet.setup.pattern == Pattern::incast);
  }
  if (given["rounds"].exists()) std::_Exit(0);
  List checks;
  for (std::vector<fleet::HostPair> pairs; true; fleet.measure(recorder, pairs)) {
    time("verdict_seconds", [&] { pairs = recorder.suspects(); });
    if (pairs.empty()) break;
    checks.emplace_back(pairs.size());
  }
  NamedResult input{"simulated"};
  time("finish_seconds", [&] { input.result = recorder.finish(); });
  if (const std::string_view page = given["page"].string(); !page.empty()) {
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
