#include "report/json.hpp"

#include <unistd.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdio>

#include <gmock/gmock.h>

#include "properties.hpp"

namespace weir::json {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(JsonText, AnyFiniteNumberComesBackExactly) {
  expect_property([] {
    const auto bits = *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
    const auto real = std::bit_cast<double>(bits);
    RC_PRE(std::isfinite(real));
    RC_ASSERT(std::get<double>(read(write(real)).data()) == real);
    RC_ASSERT(read(write(bits)).integer() == static_cast<std::int64_t>(bits));
  });
}

TEST(JsonText, AnyBytesAreWrittenAsTextThatCanBeRead) {
  expect_property(
      [](const std::string& bytes) { RC_ASSERT(read(write(bytes)).text() == valid_utf8(bytes)); });
  EXPECT_EQ(valid_utf8("a\xFF\xC3µ"), "a\uFFFD\uFFFDµ");
}

TEST(JsonText, RefusesWhatStrictJsonForbids) {
  using namespace std::string_view_literals;
  for (const std::string_view text :
       {""sv, "NaN"sv, "[-Infinity]"sv, "[Inf]"sv, "1e999"sv, "01"sv, "1."sv, "-"sv, "[1,]"sv,
        "{} {}"sv, "{}\0x"sv, R"("\udc00")"sv, R"("\ud800")"sv, "\"\xFF\""sv, "\"\n\""sv,
        "\xEF\xBB{}"sv, "// note\n1"sv, "1e-99999999999"sv, "0.00001e-2147483647"sv}) {
    EXPECT_THROW(read(text), InputError) << text;
  }
}

TEST(JsonText, ReadsBareNonFiniteNumbersOnlyWhenAsked) {
  const Value all = read("[NaN, Infinity, -Infinity, \"NaN\"]", {.allow_non_finite = true});
  EXPECT_TRUE(std::isnan(all.list()[0].number()));
  EXPECT_EQ(all.list()[1].number(), INFINITY);
  EXPECT_EQ(all.list()[2].number(), -INFINITY);
  EXPECT_EQ(all.list()[3].text(), "NaN");
}

TEST(JsonText, KeepsAListOfNumbersOnOneLine) {
  EXPECT_EQ(write(Fields{{"a", List{1, 2.5}}, {"b", List{"x"}}}, 1),
            "{\n \"a\": [1, 2.5],\n \"b\": [\n  \"x\"\n ]\n}");
}

class Streaming : public testing::Test {
 protected:
  static constexpr std::array<std::string_view, 1> skipped{"bulk"};
  std::vector<std::string> items;
  ReadOptions options{
      .allow_non_finite = true,
      .streamed_list = "runs",
      .take = [this](const Value& item, const Fields&) { items.push_back(write(item)); },
      .skipped_keys = skipped};
};

TEST_F(Streaming, HandsOverItemsWithoutTheSkippedKeys) {
  const Value rest = read(R"({"runs": [{"bulk": {"a": [1, {}]}, "b": {"bulk": 2}}, {"bulk": 3}],
                              "other": [{"bulk": 4, "runs": [5]}]})",
                          options);
  EXPECT_THAT(items, ElementsAre(R"({"b":{"bulk":2}})", "{}"));
  EXPECT_EQ(write(rest), R"({"runs":[],"other":[{"bulk":4,"runs":[5]}]})");
}

TEST_F(Streaming, SkipsAListThatIsLongerThanItsBuffer) {
  std::string list = "0";
  for (int at = 0; at < 20'000; ++at) list += at % 100 == 0 ? ",\n-1e3" : ", 12.5,0,70";
  read(R"({"runs": [{"bulk": [)" + list + R"(], "b": [1, 2]}]})", options);
  EXPECT_THAT(items, ElementsAre(R"({"b":[1,2]})"));
}

TEST_F(Streaming, StillChecksWhatItSkips) {
  for (const std::string& bulk : std::vector<std::string>{
           "[1,,2]", "[1, 2,]", "[1, 02]", "[1, 2.]", "[1, 2 3]", R"({"a": 1, 2})",
           R"([{"a": [1], "b": 2, 3}])", "[NaN]", std::string(70, '[') + std::string(70, ']')}) {
    EXPECT_THROW(read(R"({"runs": [{"bulk": )" + bulk + "}]}", options), InputError) << bulk;
  }
}

TEST(JsonFile, CountsLinesAcrossThePiecesThatItReads) {
  std::FILE* file = std::tmpfile();
  if (file == nullptr) FAIL();
  std::fputs("[\n", file);
  for (int line = 0; line < 50'000; ++line) std::fputs("12345,\n", file);
  std::fputs("oops]", file);
  EXPECT_EQ(std::fseek(file, 0, SEEK_SET), 0);
  EXPECT_THAT([&] { read_from(fileno(file), {}); },
              ThrowsMessage<InputError>(HasSubstr("line 50002:")));
  std::fclose(file);
}

}  // namespace
}  // namespace weir::json
