#include "validation/measurements/bus_factor.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace collsim::logs {
namespace {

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

/// True if the range holds 1, (N - 1) / N or 2 (N - 1) / N for some count of ranks N.
bool fits_a_collective(Range factor) {
  for (const double limit : {1.0, 2.0}) {
    if (factor.least >= limit) continue;
    const double ranks = std::ceil(1 / (1 - factor.least / limit));
    if (limit * (ranks - 1) / ranks <= factor.most) return true;
  }
  return factor.holds(1);
}

/// What some rows show of the job that printed them.
struct Job {
  Rows rows{};
  Range factor{};
  int blocks = 0;
  std::optional<bool> rooted{};
  std::optional<bool> checked_in_place{};  ///< an allgather is, and an alltoall is not

  bool agrees_with(const Job& other) const {
    const auto same = [](std::optional<bool> a, std::optional<bool> b) {
      return !a || !b || a == b;
    };
    return factor.least <= other.factor.most && other.factor.least <= factor.most &&
           (blocks == 0 || other.blocks == 0 || blocks == other.blocks) &&
           same(rooted, other.rooted) && same(checked_in_place, other.checked_in_place);
  }

  void add(const Job& other) {
    rows.insert(rows.end(), other.rows.begin(), other.rows.end());
    factor = {std::max(factor.least, other.factor.least), std::min(factor.most, other.factor.most)};
    blocks = std::max(blocks, other.blocks);
    if (!rooted) rooted = other.rooted;
    if (!checked_in_place) checked_in_place = other.checked_in_place;
  }
};

Job job_of(const RawRun& run, const RawRow& row) {
  Job job{.rows = {&row}};
  // A busbw that was rounded by hand, and so fits no count of ranks, shows no other job.
  if (const Range factor = bus_factor_of(run, job.rows); fits_a_collective(factor))
    job.factor = factor;
  if (!run.from_nccl_tests) return job;
  job.blocks = blocks_of(row);
  if (row.root) job.rooted = *row.root >= 0;
  if (row.wrong != "n/a" && !row.wrong_in_place.empty())
    job.checked_in_place = row.wrong_in_place != "n/a";
  return job;
}

}  // namespace

Range bus_factor_of(const RawRun& run, const Rows& rows) {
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

int blocks_of(const RawRow& row) {
  const std::uint64_t block = row.count.value_or(0) * bytes_of_type(row.type);
  if (block == 0 || row.size.count % block != 0 || row.size.count / block > 1'000'000) return 0;
  return static_cast<int>(row.size.count / block);
}

std::vector<Rows> split_into_jobs(const RawRun& run, const Rows& rows) {
  // Small sizes print too few digits to show their job, so they go with the larger ones after them.
  std::vector<Job> sweeps;
  for (const RawRow* row : rows) {
    const Job own = job_of(run, *row);
    if (sweeps.empty() || row->size <= sweeps.back().rows.back()->size ||
        !sweeps.back().agrees_with(own))
      sweeps.emplace_back();
    sweeps.back().add(own);
  }
  std::vector<Job> jobs;
  for (Job& sweep : sweeps) {
    if (!jobs.empty() && jobs.back().agrees_with(sweep)) {
      jobs.back().add(sweep);
    } else if (!jobs.empty() && jobs.front().agrees_with(sweep)) {
      jobs.front().add(sweep);
    } else {
      jobs.push_back(std::move(sweep));
    }
  }
  std::vector<Rows> groups;
  groups.reserve(jobs.size());
  for (Job& job : jobs) groups.push_back(std::move(job.rows));
  return groups;
}

}  // namespace collsim::logs
