// The description of a real run, and its results.
#pragma once

#include <memory>
#include <optional>

#include "algorithms/algorithm.hpp"
#include "base/median.hpp"
#include "validation/runner/schedule_stats.hpp"

namespace collsim::real {

inline constexpr std::string_view native_algorithm = "native";
inline constexpr int most_local_ranks = 512;

/// An algorithm's schedule, with its options and statistics. A schedule with no programs stands for
/// the back end's own collective.
struct Routine {
  std::string algorithm;  ///< as the user wrote it
  std::string spec;       ///< equals `algorithm`, unless `native` stands for one of our algorithms
  Schedule schedule;
  Settings options{};
  ScheduleStats census = schedule_stats(schedule);

  bool is_native() const { return schedule.programs.empty(); }
};

/// One routine at one size.
struct Point {
  std::shared_ptr<const Routine> routine;
  Bytes size;
  Binding binding;

  /// Returns a name such as "ring at 4MiB".
  std::string label() const;
};

/// How many times a collective is called. Empty fields are chosen from the time of the first calls.
struct Repeats {
  std::optional<int> warmup{};
  std::optional<int> iterations{};
  std::optional<int> batch{};  ///< calls in a row between two barriers
  Seconds duration{0.15};      ///< what the timed calls should take, if their number is not given
};

struct JobSettings {
  std::string backend = "tcp";
  std::string device = "cpu";
  Reduction reduction{};
  Repeats repeats{};
  Seconds timeout{30};
  Seconds spin{0.002};  ///< how long an idle rank polls before it sleeps
};

/// A point-to-point measurement, in which two ranks send each other a buffer at the same time.
struct Probe {
  Rank first;
  Rank second;
  Point point;
};

/// An algorithm that does not apply to the problem.
struct Skip {
  std::string algorithm;
  std::string reason;
};

struct Job {
  JobSettings settings;
  Group group;
  Shape shape;
  std::vector<Point> points{};
  std::vector<Skip> skipped{};
  bool probing = false;  ///< whether the probes are run, and the device's rates measured
  std::vector<Probe> probes{};
};

struct Measurement {
  std::vector<Seconds> samples;  ///< for each batch, the slowest rank's time for a call; ascending
  int iterations = 0;
  int batch = 1;
  std::uint64_t wrong = 0;  ///< wrong elements, over all ranks and checks
  std::string first_wrong{};
  std::uint64_t staging_bytes = 0;  ///< the most that a rank used

  Seconds median() const { return median_of(samples); }
};

struct DeviceRates {
  Bandwidth reduce;
  Bandwidth copy;
};

/// The times of a swap, in which all pairs of ranks trade `size` bytes at once, and of its
/// variants.
struct HostProbe {
  Bytes size;
  int messages = 1;
  Seconds swap{};
  Seconds reduce{};  ///< the receivers also reduce what they get with their own input
  Seconds copy{};    ///< the senders also copy what they send
  Seconds pair{};    ///< only one pair takes part
};

/// The measurements of a job, which are the same on every rank.
struct JobResult {
  std::string library;
  std::string device_name;
  int hosts = 1;
  std::vector<Measurement> points{};
  std::vector<Measurement> probes{};
  std::optional<DeviceRates> rates{};
  std::vector<HostProbe> host_probes{};
  std::uint64_t peak_resident_bytes = 0;  ///< of the largest rank
};

}  // namespace collsim::real
