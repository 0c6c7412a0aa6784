#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "algorithms/bound.hpp"
#include "sim/profile.hpp"

namespace collsim {

struct Result {
  std::string algorithm;
  Settings settings;  ///< every option as it was resolved, `slices` too
  Bytes size;
  Seconds time{};
  bool winner = false;            ///< none is faster at this size
  bool search_cut_short = false;  ///< more slices may pay, but would take too long to try
  // Empty where there is nothing to divide by: with a single rank, say.
  std::optional<double> algbw_gigabytes{};
  std::optional<double> busbw_gigabytes{};
  std::optional<double> fraction_of_bound{};
};

struct Skipped {
  std::string algorithm;
  std::string reason;
};

struct Comparison {
  Bound bound;
  std::vector<std::string> algorithms{};
  std::vector<Result> results{};  ///< by size, then in the order of `algorithms`
  std::vector<Skipped> skipped{};
};

struct CompareRequest {
  std::vector<Bytes> sizes;
  /// One that does not apply is an InputError. If empty, all that apply are run.
  std::vector<AlgorithmChoice> algorithms{};
  Profile profile{};
  int jobs = 1;
  std::function<void(int done, int total)> progress{};
};

/// Builds, verifies and simulates each algorithm at each size, and holds it against the bound.
Comparison compare(const Problem& problem, const CompareRequest& request);

}  // namespace collsim
