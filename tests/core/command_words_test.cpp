#include <gmock/gmock.h>

#include "core/command_words.hpp"

namespace weir {
namespace {

/// What each option was set to, and then the words that are left.
std::string read_words(const std::vector<std::string>& words) try {
  std::string seen;
  Arguments arguments;
  const auto note = [&](const std::string& value) { seen += value + ' '; };
  arguments.option("-s,--size", "BYTES", "", note);
  arguments.option("--out", "FILE...", "", note);
  arguments.option("--eal", "ARGS", "", note);
  arguments.flag("-4,--ipv4", "", [&] { note("v4"); });
  arguments.flag("-6,--ipv6", "", [&] { note("v6"); });
  arguments.exclusive("--ipv4", "--ipv6");
  const SortedWords sorted = sort_words(arguments, words);
  set_options(arguments, sorted.given);
  for (const std::string& other : sorted.others) seen += '<' + other + '>';
  return seen;
} catch (const InputError& error) {
  return error.what();
}

TEST(CommandWords, TakeAValueInEachSpelling) {
  EXPECT_EQ(read_words({"--size=8"}), "8 ");
  EXPECT_EQ(read_words({"--size", "-8"}), "-8 ");
  EXPECT_EQ(read_words({"-s8"}), "8 ");
  EXPECT_EQ(read_words({"--size=", "a"}), " <a>");
  EXPECT_EQ(read_words({"--out", "[a,b]", "++", ""}), "[a,b] <++><>");
  EXPECT_EQ(read_words({"-4s", "8"}), "8 v4 ");
  EXPECT_EQ(read_words({"--out=--size"}), "--size ");
  EXPECT_EQ(read_words({"--eal", "--no-pci"}), "--no-pci ");
}

TEST(CommandWords, CountTheLastValueUnlessTheOptionRepeats) {
  EXPECT_EQ(read_words({"--out", "a", "-s1", "--out", "b", "-s2"}), "2 a b ");
  EXPECT_EQ(read_words({"-4", "-6", "--ipv4=false"}), "v6 ");
}

TEST(CommandWords, LeaveTheRestInOrder) {
  EXPECT_EQ(read_words({"a", "-5", "-4", "-", "--", "-6", "--"}), "v4 <a><-5><-><-6><-->");
}

TEST(CommandWords, RefuseAnOptionAsAValue) {
  for (const char* other : {"-4", "--size=8", "--unknown", "--"}) {
    EXPECT_THAT(read_words({"--out", other}), testing::StartsWith("--out needs a value; if"));
  }
  EXPECT_THAT(read_words({"--eal", "--ipv4"}), testing::StartsWith("--eal needs a value"));
}

TEST(CommandWords, NameWhatIsWrong) {
  EXPECT_EQ(read_words({"-s"}), "-s needs a value; see --help");
  EXPECT_EQ(read_words({"-4x"}), "unknown flag \"-x\"; see --help");
  EXPECT_EQ(read_words({"-64"}), "--ipv4 excludes --ipv6; see --help");
}

}  // namespace
}  // namespace weir
