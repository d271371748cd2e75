#include <regex.h>

#include <gmock/gmock.h>

#include <weir/error.hpp>

#include "micro/filter/filter.hpp"
#include "properties.hpp"

namespace weir::micro {
namespace {

std::string times(int count, const std::string& part) {
  std::string whole;
  while (count-- > 0) whole += part;
  return whole;
}

TEST(Filter, MeansWhatItMeansToTheCLibrary) {
  expect_property([] {
    const auto piece =
        rc::gen::element<std::string>("a", "b", "(", ")", "|", "|", "*", "?", "[", "]", "^", "$",
                                      ".", ".*", ".*", "\\(", "[:alpha:]", "{,2}");
    std::string pattern;
    const auto count = *rc::gen::inRange<std::size_t>(0, 7);
    for (const auto& one : *rc::gen::container<std::vector<std::string>>(count, piece)) {
      pattern += one;
    }
    regex_t plain;
    RC_PRE(regcomp(&plain, pattern.c_str(), REG_EXTENDED | REG_NOSUB) == 0);
    const std::vector<std::string_view> names{"", "a", "ab", "b|a", "aab)", "(]"};
    std::vector<std::size_t> expected;
    for (std::size_t at = 0; at < names.size(); ++at) {
      if (regexec(&plain, names[at].data(), 0, nullptr, 0) == 0) expected.push_back(at);
    }
    regfree(&plain);
    RC_PRE(pattern.find("***") == std::string::npos);
    RC_ASSERT(choose(names, pattern) == expected);
  });
}

TEST(Filter, TakesWhatPeopleWrite) {
  const std::vector<std::string_view> names{"BM_sort<int>/1024/threads:2"};
  for (const char* filter : {"^BM_(sort|find)<[^>]*>(/[0-9]{1,6})*(/threads:[[:digit:]]+)?$",
                             "\\bthreads\\b", "^.{0,255}$", "(.*)*sort(.*)?", "[({|]|\\w+<"}) {
    EXPECT_EQ(choose(names, filter).size(), 1U) << filter;
  }
}

TEST(Filter, RefusesWhatWouldTakeTheMemoryOrTheStack) {
  for (const std::string& filter :
       {std::string{"(a{32767}){32767}"}, std::string{"a{1,32767}"}, std::string{"(a?){5000}"},
        std::string{"(((a{255}){255}){255}){0}"}, std::string{"(a*)*\\1"}, "a" + times(40, "+"),
        times(40, "(a*)*"), times(40, "\\b"), times(60'000, "()"), times(30'000, "("),
        times(200'000, "a")}) {
    EXPECT_THROW(parse_filter(filter), InputError) << filter.substr(0, 40);
  }
}

/// Each of 5,000 names is chosen by the alternative that has its number between these.
std::size_t chosen_of_many(const std::string& before, const std::string& after) {
  std::string filter = "none";
  std::vector<std::string> all;
  for (unsigned number = 0; number < 5000; ++number) {
    filter.append("|").append(before).append(std::to_string(number)).append(after);
    all.push_back('x' + std::to_string(number) + 'x' + std::to_string(number * 7));
  }
  return choose(std::vector<std::string_view>(all.begin(), all.end()), filter).size();
}

TEST(Filter, TakesThousandsOfPartsOfNames) {
  EXPECT_EQ(bounded_pattern(".*a.*|^.*b.*$|.*?c|(.*d)\\.*"), "((a|b)|(.*?c|(.*d)\\.*))");
  EXPECT_EQ(chosen_of_many(".*x", "x.*"), 5000U);
}

TEST(Filter, GivesUpOnOneThatIsSlowToMatch) {
  EXPECT_THAT([] { chosen_of_many("x.*", ".*y"); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("of 5000 names")));
}

}  // namespace
}  // namespace weir::micro
