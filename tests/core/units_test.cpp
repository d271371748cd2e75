#include <weir/units.hpp>

#include <gtest/gtest.h>

#include <weir/error.hpp>

namespace weir {
namespace {

double bits(std::string_view text) { return std::get<BitRate>(parse_rate(text)).per_second; }

TEST(Units, TellsDecimalPrefixesFromBinaryOnes) {
  EXPECT_EQ(bits("1M"), 1'000'000);
  EXPECT_EQ(bits("1Mi"), 1'048'576);
  EXPECT_EQ(parse_size("64k"), 64'000);
  EXPECT_EQ(parse_size("64KiB"), 65'536);
  EXPECT_EQ(parse_size("1.1k"), 1'100);
  EXPECT_EQ(parse_count("1e6"), 1'000'000);
}

TEST(Units, ReadsRatesAsPeopleTypeThem) {
  for (const char* text :
       {"2.5G", "2.5g", "2500M", "2.5 Gbit/s", "2.5Gbps", "2.5Gb/s", " 2.5e9 "}) {
    EXPECT_EQ(bits(text), 2.5e9) << text;
  }
  EXPECT_EQ(std::get<MessageRate>(parse_rate("50kpps")).per_second, 50'000);
  EXPECT_TRUE(std::holds_alternative<MaxRate>(parse_rate("MAX")));
  EXPECT_EQ(message_rate(BitRate{1e9}, 1250).value().per_second, 100'000);
}

TEST(Units, RefusesWhatIsAmbiguousOrNoQuantity) {
  for (const char* text :
       {"", "G", "0", "-1", "1,5G", "1GB", "1MB/s", "nan", "inf", "1e308T", "1Gx"}) {
    EXPECT_THROW(parse_rate(text), InputError) << text;
  }
  for (const char* text : {"1.5", "-0", "1e30", "0x10", "1 000"}) {
    EXPECT_THROW(parse_size(text), InputError) << text;
  }
  EXPECT_THROW(parse_seconds("5m"), InputError);
  EXPECT_THROW(parse_ratio("1ppm"), InputError);
}

TEST(Units, ReadsTimesAndRatios) {
  EXPECT_DOUBLE_EQ(parse_seconds("100ms").count(), 0.1);
  EXPECT_DOUBLE_EQ(parse_seconds("2min").count(), 120);
  EXPECT_DOUBLE_EQ(parse_ratio("0.1%"), 0.001);
  EXPECT_DOUBLE_EQ(parse_ratio("0.1"), 0.1);
}

TEST(Units, PrintsThreeDigitsAndCarriesIntoTheNextUnit) {
  EXPECT_EQ(to_string(BitRate{9.414e9}), "9.41 Gbit/s");
  EXPECT_EQ(to_string(BitRate{999.96e6}), "1.00 Gbit/s");
  EXPECT_EQ(to_string(MessageRate{99'960}), "100 kpps");
  EXPECT_EQ(to_string(MessageRate{0}), "0 pps");
  EXPECT_EQ(to_string(Seconds{14.4e-6}), "14.4 µs");
  EXPECT_EQ(format_size(1472), "1472 B");
  EXPECT_EQ(format_size(128 << 10), "128 KiB");
  EXPECT_EQ(format_count(1'019'002), "1,019,002");
}

TEST(Units, NeverRoundsAShareToNoneOrAll) {
  EXPECT_EQ(format_percent(0.0000123), "0.0000123%");
  EXPECT_EQ(format_percent(99.999), ">99.9%");
  EXPECT_EQ(format_percent(100), "100%");
}

}  // namespace
}  // namespace weir
