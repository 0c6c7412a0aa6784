// The answer of `compare` and the layout of tables, on results that are made up to reach each case.
#include <gtest/gtest.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/tables/comparison_answer.hpp"
#include "cli/tables/comparison_table.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/wrapping.hpp"
#include "topologies/load_fabric.hpp"
#include "topologies/tests/support.hpp"

namespace collsim::cli {
namespace {

using test::contains;

class Answer : public testing::Test {
 protected:
  /// Takes a row of seconds for each size, from 1 KiB on. NCCL's range is 20% each way.
  void set_times(const std::vector<std::string>& names,
                 const std::vector<std::vector<double>>& rows) {
    comparison() = {.bound = compute_bound(problem), .algorithms = names};
    for (std::uint64_t bytes = 1024; const std::vector<double>& row : rows) {
      for (std::size_t i = 0; i < names.size(); ++i) {
        Result result{names[i], {}, Bytes{bytes}, Seconds(row[i])};
        if (names[i] == "nccl") result.nccl = {"ring/ll", result.time * 0.8, result.time * 1.2};
        comparison().results.push_back(result);
      }
      bytes *= 2;
    }
    mark_winners(comparison());
  }

  Comparison& comparison() { return joint.groups.front().comparison; }

  /// The answer, on one line.
  std::string answer() const {
    std::string text;
    for (const std::string& line : split(trim(comparison_answer(joint)), '\n'))
      text += (text.empty() ? "" : " ") + line;
    return text;
  }

  Fabric fabric = load_fabric("star:4");
  Problem problem{fabric, Collective::allreduce};
  JointComparison joint{{{problem, {}}}};
};

TEST_F(Answer, TellsGainsFromUncertainGainsTiesAndLosses) {
  set_times({"a", "nccl"}, {{10, 30}, {10, 17}, {10, 11}, {10, 10.05}, {20, 10}});
  EXPECT_EQ(answer(),
            "From 1 KiB to 2 KiB, a is 1.7 to 3.0 times as fast as NCCL. "
            "At 4 KiB, a is 1.10 times as fast as NCCL, within NCCL's own uncertainty. "
            "At 8 KiB, NCCL ties with a, to within 1%. "
            "At 16 KiB, NCCL wins: it is 2.0 times as fast as a.");
}

TEST_F(Answer, StaysShortWhenWinnersAlternate) {
  std::vector<std::vector<double>> rows;
  for (int round = 0; round < 4; ++round)
    rows.insert(rows.end(), {{1, 9, 9, 2}, {9, 1, 9, 3}, {9, 9, 1, 4}, {2, 9, 9, 1}, {9, 3, 9, 1}});
  set_times({"a", "b", "c", "nccl"}, rows);
  EXPECT_EQ(answer(),
            "At 12 of the sizes from 1 KiB to 128 MiB, the best of a, b and c is 2.0 to 4.0 times "
            "as fast as NCCL. At 8 of the sizes from 8 KiB to 512 MiB, NCCL wins: it is 2.0 to 3.0 "
            "times as fast as the best of a and b.");

  rows.assign(5, std::vector<double>(5, 2));
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i][i] = 1;
  set_times({"a", "b", "c", "d", "e"}, rows);
  EXPECT_EQ(answer(),
            "5 algorithms take turns as the fastest. None beats a at 1 KiB, or e at 16 KiB. "
            "NCCL was not simulated; name it with -a nccl to compare with it.");
}

TEST_F(Answer, NamesWhatWasCutShortOrRefusedAndNotWhatIsForOtherCollectives) {
  set_times({"a", "nccl"}, {{20, 10}});
  EXPECT_FALSE(contains(comparison_table(comparison(), {}), "~"));
  comparison().results.front().search_cut_short = true;
  comparison().skipped = {{"forest", "too much work"}, {"multipath", ""}, {"nvls", ""}};
  EXPECT_EQ(answer(),
            "At 1 KiB, NCCL wins: it is 2.0 times as fast as a. "
            "Tuning was cut short for a, which may be faster than shown. "
            "forest could not run here; the last lines say why.");
  EXPECT_TRUE(contains(comparison_table(comparison(), {}), "\n~ more slices"));

  set_times({"a", "b"}, {{1, 1}});
  comparison().skipped = {{"nccl", "too much work"}};
  EXPECT_EQ(answer(),
            "At 1 KiB, a ties for fastest. NCCL could not run here; the last lines say why.");
}

TEST_F(Answer, OfSeveralGroupsIsAboutTheLastToFinish) {
  set_times({"a", "nccl"}, {{1, 8}});
  joint.groups.push_back(joint.groups.front());
  set_times({"a", "nccl"}, {{4, 2}});
  EXPECT_EQ(answer(),
            "At 1 KiB, a is 2.0 times as fast as NCCL. "
            "That is for the slowest of the 2 groups, which run at once.");
}

TEST(Wrapping, BreaksBetweenWordsButNotBeforeAUnitOrInsideACharacter) {
  using Lines = std::vector<std::string>;
  EXPECT_EQ(wrapped_lines("exactly ten", 11), Lines{"exactly ten"});
  EXPECT_EQ(wrapped_lines("sends 325 GB/s", 10, 2), (Lines{"sends", "  325 GB/s"}));
  EXPECT_EQ(wrapped_lines("some/folder/name", 14), (Lines{"some/folder/", "name"}));
  EXPECT_EQ(wrapped_lines("ééééé", 3), (Lines{"ééé", "éé"}));
}

TEST(Tables, KeepEveryCharacterOfALongLabelAndEveryColumn) {
  std::vector<Row> rows{{std::string(250, 'x')}};
  rows[0].resize(31, "12345678");
  const std::string text = tabulate_in_blocks(rows);
  for (const std::string& line : split(text, '\n')) EXPECT_LE(line.size(), screen_width);
  EXPECT_EQ(std::ranges::count(text, '8'), 30);
  EXPECT_EQ(std::ranges::count(text, 'x'), 5 * 250);  // six columns fit beside a label of 40
}

}  // namespace
}  // namespace collsim::cli
