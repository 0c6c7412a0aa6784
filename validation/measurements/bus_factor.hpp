// A row's bus factor, busbw / algbw, depends only on its collective and its rank count. So it helps
// to infer both, and to separate the rows of different jobs that were pasted into one table.
#pragma once

#include <limits>
#include <vector>

#include "validation/measurements/raw_run.hpp"

namespace collsim::logs {

struct Interval {
  double min = 0;
  double max = std::numeric_limits<double>::infinity();
  bool contains(double value) const { return min <= value && value <= max; }
};

using Rows = std::vector<const RawRow*>;

/// Returns the bounds on busbw x time / size from the row whose digits give the tightest ones.
/// Throws an InputError if a row's figures fit no collective.
Interval bus_factor_range(const RawRun& run, const Rows& rows);
/// Returns size / (count x element size): the rank count if the collective gathers or scatters, and
/// otherwise 1. Returns 0 if the row does not say.
int block_count(const RawRow& row);

/// Groups the rows by collective and rank count. The first group holds the first row.
std::vector<Rows> split_into_jobs(const RawRun& run, const Rows& rows);

}  // namespace collsim::logs
