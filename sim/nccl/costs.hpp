// The parameters of the model of NCCL. See "Parameters" in docs/nccl.md.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "topologies/hardware.hpp"

namespace collsim {

enum class Protocol : std::uint8_t { ll, ll128, simple };
inline constexpr std::array all_protocols{Protocol::ll, Protocol::ll128, Protocol::simple};

/// `pairs` is what NCCL does for alltoall: a send and a receive for each peer.
enum class NcclAlgorithm : std::uint8_t { ring, tree, nvls, nvls_tree, pairs };

/// The names that NCCL's tuner uses.
std::string to_string(Protocol protocol);
std::string to_string(NcclAlgorithm algorithm);

/// How NCCL treats a class of links.
enum class LinkKind : std::uint8_t { gpu_link, pcie, network };

/// The parameters of one link class, which parameters_of describes. Times are in us, and rates in
/// GB/s.
struct LinkCosts {
  double efficiency = 1;
  double pairs_share = 1;
  double tree_share = 1;
  double ll128_share = 1;
  double ll_limit = 0;
  double hop = 0;
  double ll128_hops = 1;
  double simple_hops = 1;
  double ll_step = 1;
  double simple_step = 1;
  double per_peer = 0;
  double overlap = 0;

  /// The time from the start of a send until its first byte can be used.
  double hop_under(Protocol protocol) const;
  /// The part of a hop during which the sender cannot start another send.
  double step_under(Protocol protocol) const;
};

/// What NCCL may choose from, as NCCL_ALGO and NCCL_PROTO restrict it.
struct AllowedMethods {
  std::array<bool, 3> protocols{true, true, true};
  std::array<bool, 4> algorithms{true, true, true, true};
  bool fastest = false;  ///< choose the fastest method, and not the best by NCCL's own estimate

  /// Each takes a list in those variables' syntax, such as "ring,tree" or "^ll128". An empty list
  /// changes nothing.
  void restrict_algorithms(const std::string& list);
  void restrict_protocols(const std::string& list);
  std::string algorithm_list() const;
  std::string protocol_list() const;
  bool operator==(const AllowedMethods&) const = default;
};

/// All the model's parameters, which parameters_of describes. Times are in us, and rates in GB/s.
struct NcclCosts {
  double launch = 0;
  double ll128_launches = 1;
  double simple_launches = 1;
  double pairs_launches = 1;
  double nvls_latency = 0;
  double enqueue = 0;
  double ll_crowding = 0;
  double crowding = 0;
  double channel_rate = 0;
  double ll128_channel_rate = 0;
  double copy_rate = 0;
  double drain = 0;
  double fill = 0;
  double nvls_efficiency = 1;
  std::map<std::string, LinkCosts> classes{};  ///< a missing class has default_link_costs
  AllowedMethods choices{};

  double launch_under(Protocol protocol) const;
  /// The costs of the class with this name or else of the only class of this kind, so that costs
  /// fitted as "net" apply to a fabric that says "ib". Null if there is neither.
  const LinkCosts* find_class(const std::string& name, LinkKind kind) const;
};

NcclCosts default_nccl_costs(Generation generation);
LinkCosts default_link_costs(LinkKind kind, Generation generation);
/// The kind of link that a class's name implies, or `otherwise` if the name is not recognised.
LinkKind kind_of_class(const std::string& name, LinkKind otherwise);

/// One number in an NcclCosts, described for profile files and for fitting.
struct Parameter {
  std::string link_class;  ///< empty for a parameter that belongs to no link class
  std::string key;
  double* value = nullptr;
  std::string unit;   ///< "us", "GB/s" or none
  double spread = 0;  ///< its variation between machines: the standard deviation of its logarithm
  double most = 0;    ///< its largest allowed value
  std::string meaning;

  std::string name() const { return link_class.empty() ? key : link_class + "." + key; }
  /// The value to five significant digits, with its unit.
  std::string text() const;
};
/// Every parameter of `costs`. The results point into `costs`.
std::vector<Parameter> parameters_of(NcclCosts& costs);

NcclCosts read_nccl_costs(const nlohmann::ordered_json& object);
nlohmann::ordered_json nccl_costs_to_json(NcclCosts costs);

}  // namespace collsim
