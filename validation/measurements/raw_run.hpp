// What the readers of all formats make, before collective and rank count are worked out.
#pragma once

#include <map>
#include <optional>

#include "base/io/csv.hpp"
#include "base/io/markdown.hpp"
#include "validation/measurements/measurements.hpp"

namespace collsim::logs {

struct RawRow {
  std::string place;  ///< "line 12"
  Bytes size{};
  std::optional<std::uint64_t> count{};
  std::string type{};
  std::string op{};
  std::optional<int> root{};
  std::string time{};  ///< as printed, since the digits tell the precision; empty if cut off
  std::string busbw{};
  std::string wrong{};
  std::string wrong_in_place{};
};

struct RawRun {
  RunFacts facts{};
  std::string name{};
  bool name_is_certain = true;         ///< false for one from a command line near the table
  std::vector<std::string> columns{};  ///< of nccl-tests, where known; empty for other tools
  bool from_nccl_tests = false;
  double time_unit = 1e-6;
  int stated_ranks = 0;
  int gpus_of_process = 1;
  std::map<int, std::string> host_of_rank{};
  std::vector<RawRow> rows{};
};

struct RawLog {
  std::vector<RawRun> runs{};
  std::vector<std::string> notes{};
};

/// 0 if `type` is no type of element.
int bytes_of_type(const std::string& type);
/// Takes in NAME=value if it is one of the variables that steer NCCL's choice.
void note_variable(RunFacts& facts, const std::string& name, const std::string& value);

/// Takes plain_text, and calls those below.
RawLog read_any_format(std::string_view page);
/// `blocks` are those of `text`, if it is a Markdown page.
RawLog read_nccl_tests_text(std::string_view text, const std::vector<MarkdownBlock>& blocks = {});
RawLog read_json(std::string_view text);
std::optional<CsvTable> find_measurement_header(std::string_view text);
RawLog read_table(const CsvTable& table);

}  // namespace collsim::logs
