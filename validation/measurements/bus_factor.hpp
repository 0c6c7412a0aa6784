// A row's busbw / algbw follows from its collective and its count of ranks, so it tells both, and
// tells apart the rows of different jobs that stand in one table.
#pragma once

#include <limits>
#include <vector>

#include "validation/measurements/raw_run.hpp"

namespace collsim::logs {

struct Range {
  double least = 0;
  double most = std::numeric_limits<double>::infinity();
  bool holds(double value) const { return least <= value && value <= most; }
};

using Rows = std::vector<const RawRow*>;

/// busbw x time / size, from the row that tells it best.
Range bus_factor_of(const RawRun& run, const Rows& rows);
/// Blocks in the buffer: the ranks, where a collective gathers or scatters. 0 if not known.
int blocks_of(const RawRow& row);

/// The rows in groups, each of one collective on one count of ranks. The first row's comes first.
std::vector<Rows> split_into_jobs(const RawRun& run, const Rows& rows);

}  // namespace collsim::logs
