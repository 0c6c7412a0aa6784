// Most logs name neither their collective nor their rank count, but the columns give both away.
#include "validation/calibration/measurements.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "topologies/error.hpp"
#include "topologies/limits.hpp"
#include "topologies/text.hpp"
#include "topologies/text_file.hpp"
#include "validation/calibration/logs/raw_run.hpp"

namespace collsim {
namespace logs {

int bytes_of_type(const std::string& type) {
  static const std::map<std::string, int> sizes{
      {"int8", 1},     {"uint8", 1},    {"char", 1}, {"f8e4m3", 1},  {"f8e5m2", 1},
      {"fp8_e4m3", 1}, {"fp8_e5m2", 1}, {"half", 2}, {"float16", 2}, {"fp16", 2},
      {"bfloat16", 2}, {"bf16", 2},     {"int", 4},  {"int32", 4},   {"uint32", 4},
      {"float", 4},    {"float32", 4},  {"fp32", 4}, {"int64", 8},   {"uint64", 8},
      {"double", 8},   {"float64", 8}};
  const auto found = sizes.find(type);
  return found == sizes.end() ? 0 : found->second;
}

void note_variable(RunFacts& facts, const std::string& name, const std::string& value) {
  std::string plain = value;
  std::erase_if(plain, [](char letter) { return letter == '"' || letter == '\''; });
  if (name == "nccl_algo") facts.nccl_algorithms = plain;
  if (name == "nccl_proto") facts.nccl_protocols = plain;
  if (plain.empty() || plain.size() > 3 ||
      plain.find_first_not_of("0123456789") != std::string::npos)
    return;
  if (name == "nccl_min_nchannels") facts.least_channels = std::stoi(plain);
  if (name == "nccl_max_nchannels") facts.most_channels = std::stoi(plain);
}

}  // namespace logs

namespace {

using logs::RawRow;
using logs::RawRun;

struct Range {
  double least = 0;
  double most = std::numeric_limits<double>::infinity();
  bool holds(double value) const { return least <= value && value <= most; }
};

/// The values that print as `text`.
Range printed(const std::string& text) {
  const double value = parse_number(text, 0, 1e15);
  const std::size_t exponent = std::min(text.find_first_of("eE"), text.size());
  const std::size_t point = std::min(text.find('.'), exponent - 1);
  const double power = exponent == text.size()
                           ? 0
                           : std::clamp(std::strtod(&text[exponent + 1], nullptr), -99.0, 99.0);
  const double half = std::max(
      0.51 * std::pow(10, power - static_cast<double>(exponent - point - 1)), value * 1e-6);
  return {std::max(value - half, 0.0), value + half};
}

/// busbw x time / size, from the row that tells it best.
Range bus_factor_of(const RawRun& run, const std::vector<const RawRow*>& rows) {
  Range best;
  for (const RawRow* row : rows) {
    if (row->busbw.empty() || row->busbw == "n/a") continue;
    at_place(row->place, [&] {
      const Range time = printed(row->time);
      const Range busbw = printed(row->busbw);
      const double scale = run.time_unit * 1e9 / static_cast<double>(row->size.count);
      const Range factor{time.least * busbw.least * scale, time.most * busbw.most * scale};
      // The smallest figures are rounded too coarsely to prove a unit wrong.
      if ((busbw.least > 0.05 && factor.least > 2.1) ||
          (busbw.least > 0.05 && factor.most < 0.45)) {
        throw InputError(
            "{} in {} is not {} GB/s of busbw for any collective; check the columns and their "
            "units",
            to_string(row->size), to_string(Seconds(time.most * run.time_unit)), row->busbw);
      }
      if (factor.most - factor.least < best.most - best.least) best = factor;
    });
  }
  return best;
}

/// Blocks in the buffer: the ranks, where a collective gathers or scatters. 0 if not known.
int blocks_of(const RawRow& row) {
  const std::uint64_t block = row.count.value_or(0) * logs::bytes_of_type(row.type);
  if (block == 0 || row.size.count % block != 0 || row.size.count / block > 1'000'000) return 0;
  return static_cast<int>(row.size.count / block);
}

void tell_by_columns(const RawRun& run, const RawRow& row, Range factor, RunFacts& facts) {
  const bool reduces = !row.op.empty() && row.op != "none";
  const bool whole = blocks_of(row) == 1;
  if (!run.from_nccl_tests || blocks_of(row) == 0) return;
  if (row.root.value_or(-1) >= 0) {
    const char* copying = whole ? "broadcast" : "scatter or gather";
    facts.collectives = {reduces ? "reduce" : copying};
  } else if (reduces && !whole) {
    facts.collectives = {"reducescatter"};
  } else if (whole) {
    // With two ranks, both have a busbw equal to their algbw.
    const bool many = run.host_of_rank.size() > 2 || run.stated_ranks > 2;
    if (reduces && (factor.most > 1.3 || !many)) facts.collectives.emplace_back("allreduce");
    if (factor.holds(1)) facts.collectives.emplace_back("sendrecv");
    facts.first_is_likely = true;
  } else if (row.op.empty() && !row.root && !run.columns.empty()) {
    facts.collectives = {std::ranges::count(run.columns, "redop") > 0 ? "alltoall" : "allgather"};
  } else if (row.op.empty() && row.root) {
    facts.collectives = {"hypercube"};
  } else if (row.wrong != "n/a" && !row.wrong_in_place.empty()) {
    // nccl-tests does not check an alltoall in place.
    facts.collectives = {row.wrong_in_place == "n/a" ? "alltoall" : "allgather"};
  } else {
    facts.collectives = {"allgather", "alltoall"};
  }
}

void tell_collective(const RawRun& run, const RawRow& row, Range factor, RunFacts& facts) {
  tell_by_columns(run, row, factor, facts);
  std::string name = lower(run.name.substr(0, run.name.find("_perf")));
  std::erase_if(name, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
  if (name == "bcast") name = "broadcast";
  const bool fits = facts.collectives.empty() || std::ranges::count(facts.collectives, name) > 0;
  if (!name.empty() && (run.name_is_certain || fits)) facts.collectives = {name};
}

void tell_ranks(const RawRun& run, const RawRow& row, Range factor, RunFacts& facts) {
  const int listed_ranks = run.host_of_rank.empty() ? 0 : run.host_of_rank.rbegin()->first + 1;
  facts.least_ranks = std::max(listed_ranks, run.gpus_of_process);
  int exact = run.stated_ranks;
  if (exact <= 0 && run.from_nccl_tests && blocks_of(row) > 1) exact = blocks_of(row);
  if (exact <= 0) {
    // The factor is k (N - 1) / N. The list of devices may have been trimmed.
    const std::string name = facts.collectives.empty() ? "" : facts.collectives.front();
    const bool shards = name == "allgather" || name == "reducescatter" || name == "alltoall";
    const auto ranks_at = [&](double value) {
      return 1 / std::max(1 - (value / (shards ? 1 : 2)), 1e-9);
    };
    if (shards || name == "allreduce") {
      const auto least = static_cast<int>(std::ceil(ranks_at(factor.least) - 1e-6));
      const auto most = static_cast<int>(ranks_at(factor.most) + 1e-6);
      if (std::max(least, facts.least_ranks) <= most) {
        facts.least_ranks = std::max(least, facts.least_ranks);
        facts.most_ranks = most;
      }
    }
    if (listed_ranks > 0 && facts.least_ranks == std::max(listed_ranks, run.gpus_of_process))
      exact = facts.least_ranks;
  }
  if (exact > 0) facts.least_ranks = facts.most_ranks = exact;
  if (exact > 0 && std::ssize(run.host_of_rank) == exact) {
    std::set<std::string> hosts;
    for (const auto& [rank, host] : run.host_of_rank) hosts.insert(host);
    facts.hosts = static_cast<int>(hosts.size());
  }
}

bool is_wrong(const RawRun& run, const RawRow& row) {
  // Older versions print the largest rounding error there.
  const bool counts = run.columns.empty() || std::ranges::count(run.columns, "#wrong") > 0;
  return counts && row.wrong.find_first_of("123456789") == 0 &&
         row.wrong.find("e-") == std::string::npos;
}

void add_series(const RawRun& run, MeasurementLog& log, std::size_t& empty_rows) {
  std::map<std::tuple<std::string, std::string, int>, std::vector<const RawRow*>> groups;
  for (const RawRow& row : run.rows) {
    if (row.size.count == 0) {
      ++empty_rows;
    } else if (row.time.find_first_of("123456789") == std::string::npos) {
      log.notes.push_back(fmt::format("{}: the row of {} has no time, and is left out", row.place,
                                      to_string(row.size)));
    } else {
      groups[{row.type, row.op, std::max(row.root.value_or(0), 0)}].push_back(&row);
      if (is_wrong(run, row))
        log.notes.push_back(
            fmt::format("{}: the run gave wrong values; its time is kept", row.place));
    }
  }
  for (const auto& [key, rows] : groups) {
    Series series{run.facts};
    std::tie(series.facts.type, series.facts.op, series.facts.root) = key;
    for (const RawRow* row : rows) {
      const double time =
          at_place(row->place + ": time", [&] { return parse_number(row->time, 1e-12, 1e15); });
      series.points.push_back({row->size, Seconds(time * run.time_unit)});
    }
    const Range factor = bus_factor_of(run, rows);
    tell_collective(run, *rows.back(), factor, series.facts);
    tell_ranks(run, *rows.back(), factor, series.facts);
    log.series.push_back(std::move(series));
  }
}

logs::RawLog read_any_format(const std::string& text) {
  // A line of a text log may start with a brace by chance.
  const std::string json = without_surroundings(text, "{[");
  if (!json.empty() && text.find("(elements)") == std::string::npos) return logs::read_json(json);
  check_lines(text);
  std::optional<CsvTable> table = logs::find_measurement_header(text);
  // Any line of a log that has the words "size" and "time" looks like such a table's header.
  if (!table || table->separator == ' ') {
    logs::RawLog log = logs::read_nccl_tests_text(text);
    if (!table || !log.runs.empty()) return log;
  }
  read_rows(text, *table, [](std::size_t rows) { limits::measurements.check(rows); });
  return logs::read_table(*table);
}

}  // namespace

MeasurementLog read_measurements(std::string_view text) {
  const logs::RawLog raw = read_any_format(plain_text(text));
  MeasurementLog log{.notes = raw.notes};
  std::size_t empty_rows = 0;
  for (const RawRun& run : raw.runs) add_series(run, log, empty_rows);
  if (empty_rows > 0)
    log.notes.push_back(fmt::format("{} of size 0 left out", counted(empty_rows, "row")));
  if (log.series.empty()) {
    throw InputError(
        "has no measurement{}; collsim reads the output of nccl-tests and rccl-tests, CSV with the "
        "columns size_bytes and time_us, and reports of `collsim run`",
        log.notes.empty() ? "" : fmt::format(" ({})", listed(log.notes, 3)));
  }
  return log;
}

MeasurementLog load_measurements(const std::string& path) {
  return at_place(path, [&] { return read_measurements(read_text_file(path)); });
}

}  // namespace collsim
