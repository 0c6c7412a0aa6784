// Reads the YAML of ASTRA-sim's analytical network.
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/io/text_file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "topologies/readers/readers.hpp"

namespace collsim {
namespace {

using Lists = std::map<std::string, std::vector<std::string>>;

const std::vector<std::string>& astra_keys() {
  static const std::vector<std::string> all{"topology", "npus_count", "bandwidth", "latency"};
  return all;
}

std::string key_of(std::string_view line) {
  const std::size_t colon = line.find(':');
  return colon == std::string::npos ? "" : lower(trim(line.substr(0, colon)));
}

/// Removes indents, tabs, and any title or prompt. That is safe because all keys are at the top
/// level.
std::string normalise_yaml(std::string_view text) {
  std::string yaml;
  bool begun = false;
  for (std::string line : split(text, '\n')) {
    std::ranges::replace(line, '\t', ' ');
    begun = begun || std::ranges::count(astra_keys(), key_of(line)) > 0;
    const bool prompt = line.ends_with('$') || line.starts_with("```");
    if (begun && !prompt)
      yaml += key_of(line).empty() && !line.starts_with("---") ? fmt::format(" {}", line) : line;
    yaml += '\n';
  }
  return yaml;
}

/// Checks the limits and then parses: yaml-cpp recurses, and allocates hundreds of bytes for each
/// byte of input.
YAML::Node load_yaml(std::string_view text) {
  limits::yaml_bytes.check(text.size());
  const std::string yaml = normalise_yaml(text);
  std::size_t depth = 0;
  for (std::string_view rest = yaml; const auto line = take_line(rest);) {
    for (const char letter : line->substr(0, line->find(" #"))) {
      if (letter == '[' || letter == '{') limits::nesting.check(++depth);
      if ((letter == ']' || letter == '}') && depth > 0) --depth;
    }
  }
  return YAML::Load(yaml);
}

// A YAML alias shares its anchor's node, and costs nothing until its text is copied. So only the
// four known lists are copied, and only after their lengths are checked.
Lists read_lists(std::string_view text, Fabric& fabric) {
  Lists lists;
  try {
    const YAML::Node document = load_yaml(text);
    if (!document.IsMap())
      throw InputError("not the YAML of an ASTRA-sim network: expected lines of KEY: [LIST]");
    limits::keys.check(document.size());
    for (const auto& item : document) {
      limits::name_bytes.check(item.first.Scalar().size());
      const std::string key = lower(item.first.as<std::string>());
      if (std::ranges::count(astra_keys(), key) == 0) {
        fabric.assume(fmt::format("the key \"{}\" is left out", key));
        continue;
      }
      limits::dimensions.check(item.second.size());
      auto values = item.second.IsScalar() ? std::vector{item.second.as<std::string>()}
                                           : item.second.as<std::vector<std::string>>();
      if (!lists.emplace(key, std::move(values)).second)
        throw InputError("the key \"{}\" is given twice; keep one", key);
    }
  } catch (const YAML::Exception& error) {
    // yaml-cpp reports BAD_FILE for blocks that exceed its nesting limit.
    if (error.msg == YAML::ErrorMsg::BAD_FILE) limits::nesting.refuse();
    throw InputError("line {}: not the YAML of an ASTRA-sim network ({})", error.mark.line + 1,
                     error.msg);
  }
  for (const std::string& key : astra_keys()) {
    if (lists[key].empty())
      throw InputError("\"{}\" is missing; add a list, one entry a dimension", key);
    if (lists[key].size() != lists["topology"].size()) {
      throw InputError("\"{}\" has {} entries, but \"topology\" has {}", key, lists[key].size(),
                       lists["topology"].size());
    }
  }
  return lists;
}

void link_group(Fabric& fabric, const std::string& shape, const std::vector<NodeId>& group,
                const Wire& wire) {
  if (shape == "switch") {
    const std::string& host = fabric.node(group.front()).host;
    const NodeId hub = fabric.add_node(
        {fmt::format("{}.switch{}", wire.link_class, group.front().value), NodeKind::network_switch,
         host == fabric.node(group.back()).host ? host : ""});
    for (const NodeId npu : group) fabric.add_link(npu, hub, wire);
    return;
  }
  for (std::size_t a = 0; a < group.size(); ++a) {
    if (shape == "ring" && group.size() > 2) {
      fabric.add_link(group[a], group[(a + 1) % group.size()], wire);
      continue;
    }
    for (std::size_t b = a + 1; b < group.size(); ++b) fabric.add_link(group[a], group[b], wire);
  }
}

}  // namespace

bool is_astra_network(std::string_view text) {
  while (const auto line = take_line(text)) {
    if (const std::string key = key_of(*line); key == "npus_count" || key == "topology")
      return true;
  }
  return false;
}

Fabric read_astra_network(std::string_view text) {
  Fabric fabric;
  Lists lists = read_lists(text, fabric);
  fabric.assume(
      "bandwidths are in 2^30 bytes a second, as ASTRA-sim takes them, and latencies in ns a link");
  std::vector<int> counts;
  int npus = 1;
  for (const std::string& count : lists["npus_count"]) {
    counts.push_back(
        at_place("npus_count", [&] { return parse_integer(count, 1, Fabric::max_nodes); }));
    limits::nodes.check(std::uint64_t{1} * npus * counts.back());
    npus *= counts.back();
  }
  const bool boxed = counts.size() > 1 && lower(lists["topology"].front()) != "ring";
  for (int i = 0; i < npus; ++i) {
    fabric.add_node({fmt::format("npu{}", i), NodeKind::gpu,
                     boxed ? fmt::format("host{}", i / counts.front()) : ""});
  }
  for (int dimension = 0, stride = 1; dimension < std::ssize(counts);
       stride *= counts[dimension++]) {
    const std::string shape = lower(lists["topology"][dimension]);
    if (const std::vector<std::string> shapes{"ring", "fullyconnected", "switch"};
        std::ranges::count(shapes, shape) == 0) {
      throw InputError("unknown topology \"{}\"; {}", shape, suggest(shape, shapes));
    }
    const Wire wire{
        at_place("bandwidth",
                 [&] { return parse_bandwidth(lists["bandwidth"][dimension] + "GiB/s"); }),
        at_place("latency", [&] { return parse_time(lists["latency"][dimension] + "ns"); }),
        fmt::format("dim{}", dimension)};
    for (int first = 0; first < npus && counts[dimension] > 1; ++first) {
      if (first / stride % counts[dimension] != 0) continue;
      std::vector<NodeId> group(counts[dimension]);
      for (int i = 0; i < counts[dimension]; ++i) group[i] = NodeId(first + (i * stride));
      link_group(fabric, shape, group, wire);
    }
  }
  return fabric;
}

}  // namespace collsim
