// Parsing and printing of bandwidths, times and sizes.
#include "base/units.hpp"

#include "base/tests/support.hpp"

namespace collsim::test {
namespace {

TEST(Units, BandwidthsAreDecimalAndTellBytesFromBits) {
  EXPECT_EQ(parse_bandwidth("25GB/s").bits_per_second, 200'000'000'000);
  EXPECT_EQ(parse_bandwidth("200Gbps"), parse_bandwidth("25 GB/s"));
  EXPECT_EQ(parse_bandwidth("200Gb/s"), parse_bandwidth("25GBps"));
  EXPECT_EQ(parse_bandwidth("0.1Mbps").bits_per_second, 100'000);
  EXPECT_EQ(parse_bandwidth("1GiB/s").bits_per_second, 8LL << 30);
}

TEST(Units, BadBandwidthsNameTheCause) {
  for (const auto& bad : std::vector<std::pair<std::string, std::string>>{
           {"25", "has no unit; write 25GB/s or 25Gbps"},
           {"25gb/s", "unknown unit"},
           {"0GB/s", "out of range"},
           {"-1GB/s", "negative"},
           {"nanGB/s", "number"},
           {"infGB/s", "number"},
           {"1e30GB/s", "out of range"},
           {"12,5GB/s", "comma"},
           {"", "number"}}) {
    EXPECT_TRUE(fails_with([&] { parse_bandwidth(bad.first); }, bad.second));
  }
}

TEST(Units, TimesNeedAUnit) {
  EXPECT_DOUBLE_EQ(parse_time("1.5us").count(), 1.5e-6);
  EXPECT_DOUBLE_EQ(parse_time("10 ms").count(), 0.01);
  EXPECT_TRUE(fails_with([] { parse_time("3"); }, "no unit"));
  EXPECT_TRUE(fails_with([] { parse_time("3min"); }, "unknown unit"));
}

TEST(Units, SizesArePowersOfTwoAndRangesDouble) {
  EXPECT_EQ(parse_size("8G").count, 8ULL << 30);
  EXPECT_EQ(parse_size("1.5KiB").count, 1536U);
  EXPECT_EQ(parse_sizes("7, 1K..5K,2KiB"), (std::vector<Bytes>{{7}, {1024}, {2048}, {4096}}));
  EXPECT_TRUE(fails_with([] { parse_sizes("1M..1K"); }, "backwards"));
  EXPECT_TRUE(fails_with([] { parse_sizes("0..1K"); }, "out of range"));
  EXPECT_TRUE(fails_with([] { parse_sizes("1.5"); }, "whole number"));
  EXPECT_TRUE(fails_with([] { parse_sizes("1K,"); }, "number"));
}

TEST(Units, PrintedValuesReadBackTheSame) {
  Random random(1);
  for (int i = 0; i < 1000; ++i) {
    const Bandwidth bandwidth{std::int64_t{random.between(1, 999'999'999)} *
                              random.between(1, 999'999)};
    EXPECT_EQ(parse_bandwidth(to_string(bandwidth)), bandwidth);
    const Seconds time = parse_time(std::to_string(random.between(0, 999'999)) + ".25ns");
    EXPECT_EQ(parse_time(to_string(time)), time);
    const Bytes size{static_cast<std::uint64_t>(random.between(1, 4096)) << random.between(0, 30)};
    EXPECT_EQ(parse_size(to_string(size)), size);
  }
}

}  // namespace
}  // namespace collsim::test
