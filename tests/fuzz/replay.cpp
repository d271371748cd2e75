// fuzz_replay TARGET FOLDER COUNT: gives a fuzz target each file in the folder, and then that many
// seeded mutations of them. It needs no libFuzzer, so every build with tests has it.

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include <fmt/format.h>

#include "mutate.hpp"
#include "targets/arguments.hpp"
#include "targets/control.hpp"
#include "targets/iperf3.hpp"
#include "targets/kernel.hpp"
#include "targets/output.hpp"
#include "targets/packets.hpp"
#include "targets/plans.hpp"
#include "targets/programs.hpp"
#include "targets/records.hpp"
#include "targets/results.hpp"
#include "targets/shell.hpp"

namespace weir::fuzz {
namespace {

using Target = void (*)(std::string_view);

const std::map<std::string, Target> targets{
    {"arguments", arguments::run}, {"control", control::run},   {"iperf3", iperf3::run},
    {"kernel", kernel::run},       {"output", output::run},     {"packets", packets::run},
    {"plans", plans::run},         {"programs", programs::run}, {"records", records::run},
    {"results", results::run},     {"shell", shell::run}};

/// Each input by its name.
using Inputs = std::vector<std::pair<std::string, std::string>>;

Inputs seeds_in(const std::filesystem::path& folder) {
  Inputs seeds;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::ostringstream text;
    text << std::ifstream{entry.path()}.rdbuf();
    seeds.emplace_back(entry.path().filename(), text.str());
  }
  std::ranges::sort(seeds);
  return seeds;
}

Inputs with_mutations(const Inputs& seeds, std::size_t count) {
  Inputs inputs = seeds;
  for (std::size_t number = 0; number < count; ++number) {
    auto [name, text] = seeds.at(number % seeds.size());
    // A new seed leaves the mutations of the others as they were.
    const std::size_t round = number / seeds.size();
    std::mt19937 random(text.size() + (round << 16));
    for (std::size_t change = 0; change <= round % 3; ++change) mutate(text, random);
    inputs.emplace_back(fmt::format("{}-mutation-{}", name, round), text);
  }
  return inputs;
}

/// A new field on the wire would otherwise leave the seeds at the parser's door, unnoticed.
void check_up_to_date(const Inputs& control_seeds) {
  for (const auto& [name, text] : control_seeds) {
    expect(name.starts_with("raw_") || control::hear_lines(text),
           "each line of the seed " + name + " is a message of today's protocol");
  }
}

bool passes(Target target, const std::string& name, const std::string& text) try {
  target(text);
  return true;
} catch (const std::exception& error) {
  std::ofstream{name} << text;
  fmt::print("{}: {}\n", std::filesystem::absolute(name).string(), error.what());
  return false;
}

}  // namespace
}  // namespace weir::fuzz

int main(int argc, char** argv) try {
  using namespace weir::fuzz;
  if (argc != 4) throw std::invalid_argument("usage: fuzz_replay TARGET FOLDER COUNT");
  const Inputs seeds = seeds_in(argv[2]);
  if (std::string_view{argv[1]} == "control") check_up_to_date(seeds);
  const Inputs inputs = with_mutations(seeds, std::stoul(argv[3]));
  std::size_t failed = 0;
  for (const auto& [name, text] : inputs) {
    if (!passes(targets.at(argv[1]), argv[1] + ('-' + name), text)) ++failed;
  }
  fmt::print("{} of {} inputs failed\n", failed, inputs.size());
  return failed == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 2;
}
