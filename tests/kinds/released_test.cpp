#include <filesystem>
#include <fstream>
#include <sstream>

#include <gmock/gmock.h>

#include <weir/report.hpp>

#include "report/json.hpp"

namespace weir {
namespace {

const std::filesystem::path released_results{WEIR_SOURCE "/tests/released"};

/// As one line, without the hint by which a fleet's file may be large.
std::string contents_of(const std::string& document) {
  Fields fields = json::read(document).fields();
  fields.erase("holds");
  return json::write(fields);
}

class ReleasedResult : public testing::TestWithParam<const char*> {};

TEST_P(ReleasedResult, OpensWhole) {
  const std::filesystem::path file = released_results / "1" / GetParam();
  std::ostringstream stored;
  stored << std::ifstream{file}.rdbuf();
  EXPECT_EQ(contents_of(to_json(load_result(file))), contents_of(stored.str()));
}

INSTANTIATE_TEST_SUITE_P(Version1, ReleasedResult,
                         testing::Values("capacity.json", "comparison.json", "fleet.json",
                                         "latency.json", "micro.json", "pipeline.json",
                                         "throughput.json", "sweep/result.json"));

}  // namespace
}  // namespace weir
