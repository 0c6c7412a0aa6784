#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "algorithms/problem.hpp"
#include "algorithms/schedule.hpp"
#include "base/options.hpp"

namespace collsim {

/// The value of an option that is left to the algorithm.
inline constexpr int automatic = 0;
inline constexpr int max_slices = 65'536;

struct AlgorithmOption {
  std::string key;
  int fallback = automatic;
  int least = 1;
  int most = 1;
  std::string help;
};

/// Each of an algorithm's options, within its range or `automatic`.
using Settings = std::map<std::string, int>;

struct Algorithm {
  std::string name;
  std::string summary;
  std::vector<Collective> collectives;
  std::vector<AlgorithmOption> options;
  /// May throw an InputError that says why it does not suit the problem.
  std::function<Schedule(const Problem&, const Settings&)> build;

  /// Other settings that may be faster at some sizes. They stay within what the user left open.
  std::function<std::vector<Settings>(const Problem&, const Settings&)> alternatives{};
  /// Whether switches must reduce and multicast for it. It can then be simulated, but neither run
  /// nor exported.
  bool needs_reducing_switches = false;
  /// Whether it may be shown a view of the fabric, and have its paths moved to suit a size. It then
  /// has the options `layout` and `route-for`. See "Layouts" in docs/model.md.
  bool adaptable = false;

  /// Its own options and those that all share, as `list` shows them.
  std::vector<OptionInfo> describe_options() const;
};

/// An algorithm with its options set.
struct AlgorithmChoice {
  std::string label;  ///< as the user wrote it
  Algorithm algorithm;
  Settings settings;
  int slices = automatic;
  int layout = automatic;
  int route_for_kibibytes = automatic;
};

/// Reads the options of NAME[:key=value,...].
AlgorithmChoice configure(const Algorithm& algorithm, const std::string& spec);

/// The verified schedule. An InputError if the algorithm does not apply.
Schedule make_schedule(const AlgorithmChoice& choice, const Problem& problem);
/// That schedule, then those of the algorithm's alternatives, other layouts and other routes.
/// `usable` gives the bandwidth that data gets of a link, if that is not all.
std::vector<Schedule> make_schedules(const AlgorithmChoice& choice, const Problem& problem,
                                     const std::function<Bandwidth(const Link&)>& usable = {});

/// False for one of those that was routed for sizes far below this one.
bool suits(const Schedule& candidate, Bytes size);

/// An `alternatives` for algorithms with `channels`: small sizes do best on the quickest one alone.
std::vector<Settings> also_one_channel(const Problem& problem, const Settings& settings);

}  // namespace collsim
