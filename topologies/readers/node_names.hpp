// What the names in an edge list tell of their nodes; see docs/fabrics.md.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// Names are read together: "gpu01-gpu0" shows that the "gpu01" of "gpu01-ib0" is a host.
class NodeNames {
 public:
  explicit NodeNames(const std::vector<std::string>& ids);

  std::optional<NodeKind> kind_of(const std::string& id) const;
  /// Empty if the name tells none.
  std::string host_of(const std::string& id) const;

 private:
  /// The length of the longest host's name that `name` starts with, or 0.
  std::size_t host_length(std::string_view name) const;

  // Both are in lower case.
  std::set<std::string, std::less<>> hosts_;  // what stands before the GPU's word in a GPU's name
  std::set<std::string, std::less<>> gpus_;
  bool hosts_start_with_gpu_ = false;
};

}  // namespace collsim
