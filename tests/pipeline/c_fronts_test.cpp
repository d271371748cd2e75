// What the three C fronts have in common.

#include <gmock/gmock.h>

#include <weir/bench.h>
#include <weir/pipeline.h>
#include <weir/pipeline_snapshots.h>

namespace {

using testing::HasSubstr;

/// The struct as a later header would have it.
template <class Options>
struct Grown {
  Options known;
  double added = 0;
};

TEST(CFronts, AnswerAlikeForANullHandle) {
  for (const int status : {weir_suite_status(nullptr), weir_pipeline_status(nullptr),
                           weir_snapshots_status(nullptr)}) {
    EXPECT_EQ(status, 3);
  }
  for (const char* error :
       {weir_suite_error(nullptr), weir_pipeline_error(nullptr), weir_snapshots_error(nullptr)}) {
    EXPECT_THAT(error, HasSubstr("is null"));
  }
}

TEST(CFronts, ReadNoMoreOfAStructThanTheCallerHas) {
  const weir_pipeline_options options{.silent = 1, .report_every = -1};
  const std::size_t older = offsetof(weir_pipeline_options, report_every);
  EXPECT_EQ(weir_pipeline_close(weir_pipeline_open_sized("c", &options, older)), 0);
  for (weir_pipeline* pipeline :
       {weir_pipeline_open("c", &options), (weir_pipeline_open)("c", &options)}) {
    EXPECT_EQ(weir_pipeline_status(pipeline), 2);
    EXPECT_THAT(weir_pipeline_error(pipeline), HasSubstr("report_every"));
    weir_pipeline_close(pipeline);
  }
}

TEST(CFronts, RefuseANewerFieldOnlyIfItIsSet) {
  Grown<weir_pipeline_options> options{{.silent = 1}};
  EXPECT_EQ(weir_pipeline_close(weir_pipeline_open_sized("c", &options.known, sizeof options)), 0);
  options.added = 1;
  EXPECT_EQ(weir_pipeline_close(weir_pipeline_open_sized("c", &options.known, sizeof options)), 2);

  const Grown<weir_defaults> defaults{{}, 1};
  std::string program = "suite";
  std::array<char*, 2> words{program.data(), nullptr};
  int count = 1;
  weir_suite* suite = weir_suite_open_sized(&count, words.data(), &defaults.known, sizeof defaults);
  EXPECT_EQ(weir_suite_status(suite), 2);
  EXPECT_THAT(weir_suite_error(suite), HasSubstr("this version of Weir lacks"));
  weir_suite_close(suite);
}

}  // namespace
