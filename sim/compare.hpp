#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "algorithms/bound.hpp"
#include "sim/model/job.hpp"
#include "sim/profile.hpp"
#include "sim/tuning.hpp"

namespace collsim {

inline constexpr const char* default_sizes =
    "1KiB, 8KiB, 64KiB, 256KiB, 1MiB, 4MiB, 16MiB, 64MiB, 256MiB, 1GiB";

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
  Timing timing{};         ///< what the search chose
  std::string protocol{};  ///< the name of that, where the profile has several
  bool failed = false;     ///< see CompareRequest::failed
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
  std::vector<std::vector<Schedule>> schedules{};  ///< the candidates of each of `algorithms`
};

struct CompareRequest {
  std::vector<Bytes> sizes;
  /// One that does not apply is an InputError. If empty, all that apply are run.
  std::vector<AlgorithmChoice> algorithms{};
  Profile profile{};
  int jobs = 1;
  std::function<void(int done, int total)> progress{};
  std::optional<Bound> bound{};  ///< the problem's, if it is known already
  /// Hears of each result as it ends, before winners are known.
  std::function<void(const Result&)> finished{};
  /// If set, hears of each simulation that fails, and the rest go on. Its result is marked
  /// `failed`, has no figures, and never wins.
  std::function<void(Bytes size, const std::string& reason)> failed{};
  SimGridDriver driver = SimGridDriver::fastest;
};

/// Builds, verifies and simulates each algorithm at each size, and holds it against the bound.
Comparison compare(const Problem& problem, const CompareRequest& request);

/// The job that, simulated alone, gives that one of the results. It points into `comparison`.
Job job_of(const Comparison& comparison, std::size_t result);

/// Sets `winner` in each result, from their times.
void mark_winners(Comparison& comparison);

}  // namespace collsim
