#include "validation/measurements/bus_factor.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace collsim::logs {
namespace {

/// Returns the interval of values that round to `text`.
Interval rounding_interval(const std::string& text) {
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

/// True if the interval contains 1, (N - 1) / N or 2 (N - 1) / N for some count of ranks N.
bool fits_a_collective(Interval factor) {
  for (const double limit : {1.0, 2.0}) {
    if (factor.min >= limit) continue;
    const double ranks = std::ceil(1 / (1 - factor.min / limit));
    if (limit * (ranks - 1) / ranks <= factor.max) return true;
  }
  return factor.contains(1);
}

/// Some rows, and what they reveal about the job that printed them.
struct JobRows {
  Rows rows{};
  Interval factor{};
  int blocks = 0;
  std::optional<bool> rooted{};
  std::optional<bool> checked_in_place{};  ///< true for allgather, false for alltoall

  bool is_compatible(const JobRows& other) const {
    const auto no_conflict = [](std::optional<bool> a, std::optional<bool> b) {
      return !a || !b || a == b;
    };
    return factor.min <= other.factor.max && other.factor.min <= factor.max &&
           (blocks == 0 || other.blocks == 0 || blocks == other.blocks) &&
           no_conflict(rooted, other.rooted) &&
           no_conflict(checked_in_place, other.checked_in_place);
  }

  void add(const JobRows& other) {
    rows.insert(rows.end(), other.rows.begin(), other.rows.end());
    factor = {std::max(factor.min, other.factor.min), std::min(factor.max, other.factor.max)};
    blocks = std::max(blocks, other.blocks);
    if (!rooted) rooted = other.rooted;
    if (!checked_in_place) checked_in_place = other.checked_in_place;
  }
};

JobRows job_of_row(const RawRun& run, const RawRow& row) {
  JobRows job{.rows = {&row}};
  // A busbw that fits no rank count was rounded by hand, and is no sign of another job.
  if (const Interval factor = bus_factor_range(run, job.rows); fits_a_collective(factor))
    job.factor = factor;
  if (!run.from_nccl_tests) return job;
  job.blocks = block_count(row);
  if (row.root) job.rooted = *row.root >= 0;
  if (row.wrong != "n/a" && !row.wrong_in_place.empty())
    job.checked_in_place = row.wrong_in_place != "n/a";
  return job;
}

}  // namespace

Interval bus_factor_range(const RawRun& run, const Rows& rows) {
  Interval best;
  for (const RawRow* row : rows) {
    if (row->busbw.empty() || row->busbw == "n/a") continue;
    at_place(row->place, [&] {
      const Interval time = rounding_interval(row->time);
      const Interval busbw = rounding_interval(row->busbw);
      const double scale = run.time_unit * 1e9 / static_cast<double>(row->size.count);
      const Interval factor{time.min * busbw.min * scale, time.max * busbw.max * scale};
      // The smallest figures are rounded too coarsely to prove a unit wrong.
      if ((busbw.min > 0.05 && factor.min > 2.1) || (busbw.min > 0.05 && factor.max < 0.45)) {
        throw InputError(
            "{} in {} is not {} GB/s of busbw for any collective; check the columns and their "
            "units",
            to_string(row->size), to_string(Seconds(time.max * run.time_unit)), row->busbw);
      }
      if (factor.max - factor.min < best.max - best.min) best = factor;
    });
  }
  return best;
}

int block_count(const RawRow& row) {
  const std::uint64_t block = row.count.value_or(0) * bytes_of_type(row.type);
  if (block == 0 || row.size.count % block != 0 || row.size.count / block > 1'000'000) return 0;
  return static_cast<int>(row.size.count / block);
}

std::vector<Rows> split_into_jobs(const RawRun& run, const Rows& rows) {
  // Small sizes have too few digits to identify their job, so first group the rows into sweeps of
  // rising sizes.
  std::vector<JobRows> sweeps;
  for (const RawRow* row : rows) {
    const JobRows own = job_of_row(run, *row);
    if (sweeps.empty() || row->size <= sweeps.back().rows.back()->size ||
        !sweeps.back().is_compatible(own))
      sweeps.emplace_back();
    sweeps.back().add(own);
  }
  std::vector<JobRows> jobs;
  for (JobRows& sweep : sweeps) {
    if (!jobs.empty() && jobs.back().is_compatible(sweep)) {
      jobs.back().add(sweep);
    } else if (!jobs.empty() && jobs.front().is_compatible(sweep)) {
      jobs.front().add(sweep);
    } else {
      jobs.push_back(std::move(sweep));
    }
  }
  std::vector<Rows> groups;
  groups.reserve(jobs.size());
  for (JobRows& job : jobs) groups.push_back(std::move(job.rows));
  return groups;
}

}  // namespace collsim::logs
