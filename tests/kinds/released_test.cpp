#include <filesystem>
#include <fstream>
#include <sstream>

#include <gmock/gmock.h>

#include <weir/report.hpp>

#include "report/json.hpp"

namespace weir {
namespace {

const std::filesystem::path released_results{WEIR_SOURCE "/tests/released"};

/// As one line, so that only the layout of the text is lost.
std::string compact_document(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  return json::write(json::read(text.str()));
}

class ReleasedResult : public testing::TestWithParam<const char*> {};

TEST_P(ReleasedResult, OpensWhole) {
  const std::filesystem::path file = released_results / "1" / GetParam();
  EXPECT_EQ(json::write(json::read(to_json(load_result(file)))), compact_document(file));
}

INSTANTIATE_TEST_SUITE_P(Version1, ReleasedResult,
                         testing::Values("capacity.json", "comparison.json", "fleet.json",
                                         "latency.json", "micro.json", "pipeline.json",
                                         "throughput.json", "sweep/result.json"));

}  // namespace
}  // namespace weir
