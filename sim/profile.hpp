// The costs of software, over and above the links. See docs/model.md.
#pragma once

#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

struct ClassCosts {
  Seconds per_message{};  ///< holds the sending lane before each message
  double efficiency = 1;  ///< the share of a link's bandwidth that data gets
  Seconds latency{};      ///< added to that of a path
};

struct NcclCosts;

/// By default, the ideal profile: no costs at all.
struct Profile {
  std::string name = "ideal";
  Seconds launch{};
  std::optional<Bandwidth> reduce_rate{};  ///< of one GPU, shared by its lanes; free if empty
  std::optional<Bandwidth> copy_rate{};    ///< likewise
  std::map<std::string, ClassCosts> classes{};
  ClassCosts other_classes{};
  bool for_switches = false;  ///< one of `protocols` that is for schedules whose switches reduce
  std::string source{};       ///< where the figures come from
  std::shared_ptr<const NcclCosts> nccl{};  ///< for predicting NCCL itself; see nccl/costs.hpp
  /// Other sets of costs, of which tuning takes the fastest. The profile's own are the first's.
  std::vector<Profile> protocols{};
  /// For a class that the fabric has both inside hosts and between them, its costs between them.
  std::map<std::string, ClassCosts> classes_between_hosts{};
  IdVector<NodeId, int> hosts{};  ///< a number for each node's host, or -1; only for such a fabric

  /// One of `protocols`, or the profile itself if it has none.
  const Profile& under(int protocol) const {
    return protocols.empty() ? *this : protocols.at(protocol);
  }
  /// Whether it charges anything, apart from its model of NCCL.
  bool has_plain_costs() const;
  const ClassCosts& costs(const Link& link) const;
  Bandwidth usable_bandwidth(const Link& link) const;
  /// That of the dearest class on the path.
  Seconds per_message(const Fabric& fabric, const Path& path) const;
  /// The path's own, and that of its dearest class.
  Seconds latency(const Fabric& fabric, const Path& path) const;
};

/// "ideal", or the path of a file.
Profile load_profile(const std::string& name_or_path);
/// What --profile means on a fabric: also "nccl", and "auto" for default_profile.
Profile resolve_profile(const std::string& name_or_path, const Fabric& fabric);
/// The model of NCCL where the fabric names its GPUs' model, and otherwise the ideal profile.
Profile default_profile(const Fabric& fabric);
Profile read_profile(std::string_view text);
nlohmann::ordered_json profile_to_json(const Profile& profile);

}  // namespace collsim
