#include "sim/nccl/costs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/error.hpp"
#include "base/io/json_reader.hpp"
#include "base/text.hpp"
#include "topologies/routing/striping.hpp"

namespace collsim {
namespace {

const std::vector<std::string>& protocol_names() {
  static const std::vector<std::string> names{"ll", "ll128", "simple"};
  return names;
}

const std::vector<std::string>& algorithm_names() {
  static const std::vector<std::string> names{"ring", "tree", "nvls", "nvls_tree", "pairs"};
  return names;
}

/// Applies a list in the syntax of NCCL_ALGO or NCCL_PROTO to `allowed`.
void apply_name_list(std::span<bool> allowed, std::vector<std::string> names, std::string list) {
  if (list.empty()) return;
  names.resize(allowed.size());
  const bool excludes = list.starts_with('^');
  if (excludes) list.erase(0, 1);
  std::ranges::fill(allowed, excludes);
  for (std::string name : split(lower(list), ',')) {
    if (name == "nvlstree") name = "nvls_tree";
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) {
      allowed[found - names.begin()] = !excludes;
    } else if (!excludes) {
      throw InputError("\"{}\" is not modelled; {}", name, suggest(name, names));
    }
  }
}

std::string allowed_names(std::span<const bool> allowed, const std::vector<std::string>& names) {
  std::string list;
  for (std::size_t i = 0; i < allowed.size(); ++i) {
    if (allowed[i]) list += fmt::format("{}{}", list.empty() ? "" : ",", names[i]);
  }
  return list;
}

void read_parameters(const Json& object, const std::string& link_class, NcclCosts& costs,
                     std::vector<std::string> keys) {
  std::vector<Parameter> parameters = parameters_of(costs);
  std::erase_if(parameters, [&](const Parameter& one) { return one.link_class != link_class; });
  for (const Parameter& parameter : parameters) keys.push_back(parameter.key);
  check_keys(object, keys);
  for (const Parameter& parameter : parameters) {
    if (!object.contains(parameter.key)) continue;
    const std::string text = required_text(object, parameter.key);
    *parameter.value = at_place(parameter.key, [&] {
      if (parameter.unit == "us") return microseconds(parse_time(text));
      if (parameter.unit == "GB/s") return parse_bandwidth(text).gigabytes_per_second();
      const bool is_divisor =
          parameter.key.ends_with("share") || parameter.key.ends_with("efficiency");
      return parse_number(text, is_divisor ? 1e-6 : 0, parameter.most);
    });
  }
}

}  // namespace

std::string to_string(Protocol protocol) {
  return protocol_names().at(static_cast<std::size_t>(protocol));
}

std::string to_string(NcclAlgorithm algorithm) {
  return algorithm_names().at(static_cast<std::size_t>(algorithm));
}

double LinkCosts::hop_under(Protocol protocol) const {
  return hop * std::array{1.0, ll128_hops, simple_hops}.at(static_cast<std::size_t>(protocol));
}

double LinkCosts::step_under(Protocol protocol) const {
  return hop_under(protocol) * (protocol == Protocol::simple ? simple_step : ll_step);
}

double NcclCosts::launch_under(Protocol protocol) const {
  return launch *
         std::array{1.0, ll128_launches, simple_launches}.at(static_cast<std::size_t>(protocol));
}

void AllowedMethods::restrict_algorithms(const std::string& list) {
  apply_name_list(algorithms, algorithm_names(), list);
}

void AllowedMethods::restrict_protocols(const std::string& list) {
  apply_name_list(protocols, protocol_names(), list);
}

std::string AllowedMethods::algorithm_list() const {
  return allowed_names(algorithms, algorithm_names());
}

std::string AllowedMethods::protocol_list() const {
  return allowed_names(protocols, protocol_names());
}

// Latencies, shares and limits are from NCCL 2.30.7 (src/graph/tuning.cc and topo.h). The other
// defaults are round figures from public logs; docs/nccl.md says which.
NcclCosts default_nccl_costs(Generation generation) {
  const bool newer = generation >= Generation::hopper;
  return {.launch = newer ? 5.0 : 6.6,
          .ll128_launches = 2.1,
          .simple_launches = 2.1,
          .pairs_launches = 1.3,
          .nvls_latency = 25,
          .enqueue = 4,
          .ll_crowding = 0.35,
          .crowding = 0.35,
          .channel_rate = generation == Generation::blackwell ? 41.0 : 20.5,
          .ll128_channel_rate =
              std::array{10.0, 10.0, 18.35, 40.0}.at(static_cast<std::size_t>(generation)),
          .copy_rate = newer ? 1000.0 : 600.0,
          .drain = 1,
          .fill = 1,
          .nvls_efficiency = generation == Generation::blackwell ? 0.74 : 0.85};
}

LinkCosts default_link_costs(LinkKind kind, Generation generation) {
  LinkCosts costs{
      .efficiency = 0.8,
      .pairs_share = 0.95,
      .tree_share = 0.8,
      .ll128_share = 0.92,
      .ll_limit = std::array{39.0, 87.7, 141.0, 282.0}.at(static_cast<std::size_t>(generation)),
      .hop = 0.6,
      .ll128_hops = 1.9 / 0.6,
      .simple_hops = 3.4 / 0.6,
      .per_peer = 0.2,
      .overlap = 0.2};
  if (kind == LinkKind::pcie) {
    costs.efficiency = 0.76;
    costs.hop = 1;
    costs.ll128_hops = 2.5;
    costs.simple_hops = 5.7;
  } else if (kind == LinkKind::network) {
    // NCCL charges a tree for a whole hop, but a ring only for the sender's part of it.
    costs = {.efficiency = 0.95,
             .pairs_share = 0.92,
             .tree_share = 0.92,
             .ll128_share = 0.92,
             .ll_limit = 20.4,
             .hop = 5,
             .ll128_hops = 8.5 / 5,
             .simple_hops = 14.0 / 5,
             .ll_step = 0.5,
             .simple_step = 1,
             .per_peer = 2,
             .overlap = 1};
  }
  return costs;
}

LinkKind kind_of_class(const std::string& name, LinkKind otherwise) {
  const std::string plain = lower(name);
  if (is_gpu_link_class(name)) return LinkKind::gpu_link;
  if (plain.starts_with("pci") || plain == "cpu" || plain == "qpi" || plain == "upi")
    return LinkKind::pcie;
  const bool network = plain.starts_with("net") || plain.starts_with("eth") || plain == "ib" ||
                       plain == "infiniband" || plain == "roce" || plain == "efa";
  return network ? LinkKind::network : otherwise;
}

const LinkCosts* NcclCosts::find_class(const std::string& name, LinkKind kind) const {
  if (const auto own = classes.find(name); own != classes.end()) return &own->second;
  const LinkKind other = kind == LinkKind::network ? LinkKind::pcie : LinkKind::network;
  const auto has_kind = [&](const auto& entry) {
    return kind_of_class(entry.first, other) == kind;
  };
  if (std::ranges::count_if(classes, has_kind) != 1) return nullptr;
  return &std::ranges::find_if(classes, has_kind)->second;
}

std::string Parameter::text() const {
  return fmt::format("{:.5g}{}", *value, unit);
}

std::vector<Parameter> parameters_of(NcclCosts& costs) {
  constexpr double unbounded = 1e6;
  std::vector<Parameter> all{
      {"", "launch", &costs.launch, "us", 0.5, unbounded, "to start a collective under LL"},
      {"", "ll128_launches", &costs.ll128_launches, "", 0.3, unbounded, "LL128's launch, in those"},
      {"", "simple_launches", &costs.simple_launches, "", 0.3, unbounded,
       "Simple's launch, in those"},
      {"", "pairs_launches", &costs.pairs_launches, "", 0.7, unbounded,
       "an alltoall's launch, in those"},
      {"", "nvls_latency", &costs.nvls_latency, "us", 0.5, unbounded,
       "to launch NVLS and pass the switch"},
      {"", "enqueue", &costs.enqueue, "us", 0.5, unbounded,
       "for each GPU, where one thread drives several"},
      {"", "ll_crowding", &costs.ll_crowding, "", 0.5, 10,
       "growth of LL's latencies as channels fill"},
      {"", "crowding", &costs.crowding, "", 0.7, 10, "the same for LL128 and Simple"},
      {"", "channel_rate", &costs.channel_rate, "GB/s", 0.3, unbounded,
       "the most that one channel moves"},
      {"", "ll128_channel_rate", &costs.ll128_channel_rate, "GB/s", 0.3, unbounded,
       "the same under LL128"},
      {"", "copy_rate", &costs.copy_rate, "GB/s", 0.7, unbounded,
       "of a rank's own block to its output"},
      {"", "drain", &costs.drain, "", 1, 100, "chunks' times to empty a ring"},
      {"", "fill", &costs.fill, "", 0.7, 100, "chunks' times to fill a stage of a tree or chain"},
      {"", "nvls_efficiency", &costs.nvls_efficiency, "", 0.15, 1,
       "of links while their switch reduces"}};
  for (auto& [name, link] : costs.classes) {
    all.insert(
        all.end(),
        {{name, "efficiency", &link.efficiency, "", 0.5, 1,
          "the share of nominal that a Simple ring gets"},
         {name, "pairs_share", &link.pairs_share, "", 0.3, 2, "of that, for alltoall"},
         {name, "tree_share", &link.tree_share, "", 0.25, 2, "of that, for trees"},
         {name, "ll128_share", &link.ll128_share, "", 0.15, 1, "of that, under LL128"},
         {name, "ll_limit", &link.ll_limit, "GB/s", 0.7, unbounded, "the most that LL moves"},
         {name, "hop", &link.hop, "us", 0.8, unbounded, "from one rank to the next under LL"},
         {name, "ll128_hops", &link.ll128_hops, "", 0.3, unbounded, "an LL128 hop, in those"},
         {name, "simple_hops", &link.simple_hops, "", 0.3, unbounded, "a Simple hop, in those"},
         {name, "ll_step", &link.ll_step, "", 0.7, 1,
          "the part of an LL or LL128 hop that holds the sender"},
         {name, "simple_step", &link.simple_step, "", 0.7, 1, "the same for Simple"},
         {name, "per_peer", &link.per_peer, "us", 1, unbounded, "for each peer of an alltoall"},
         {name, "overlap", &link.overlap, "", 1, 1, "the part of hops that long transfers hide"}});
  }
  return all;
}

NcclCosts read_nccl_costs(const Json& object) {
  NcclCosts costs = default_nccl_costs(Generation::ampere);
  read_parameters(object, "", costs, {"algorithms", "protocols", "choice", "classes"});
  at_place("algorithms",
           [&] { costs.choices.restrict_algorithms(optional_text(object, "algorithms", "")); });
  at_place("protocols",
           [&] { costs.choices.restrict_protocols(optional_text(object, "protocols", "")); });
  const std::string choice = optional_text(object, "choice", "nccl");
  if (choice != "nccl" && choice != "fastest")
    throw InputError("\"choice\" is \"{}\"; write nccl or fastest", choice);
  costs.choices.fastest = choice == "fastest";
  const Json classes = object.value("classes", Json::object());
  if (!classes.is_object())
    throw InputError("\"classes\" must be an object with a key for each link class");
  for (const auto& item : classes.items()) {
    if (item.key().empty()) throw InputError("a class has no name");
    costs.classes[item.key()] =
        default_link_costs(kind_of_class(item.key(), LinkKind::network), Generation::ampere);
    at_place("classes." + item.key(),
             [&] { read_parameters(item.value(), item.key(), costs, {}); });
  }
  return costs;
}

Json nccl_costs_to_json(NcclCosts costs) {
  Json object{{"algorithms", costs.choices.algorithm_list()},
              {"protocols", costs.choices.protocol_list()},
              {"choice", costs.choices.fastest ? "fastest" : "nccl"}};
  for (const Parameter& parameter : parameters_of(costs)) {
    Json& place = parameter.link_class.empty() ? object : object["classes"][parameter.link_class];
    // A plain number goes through its text too, which rounds it to five digits exactly as it is
    // printed and keeps whole numbers as integers.
    place[parameter.key] =
        parameter.unit.empty() ? parse_json(parameter.text()) : Json(parameter.text());
  }
  return object;
}

}  // namespace collsim
