// Infers each node's kind and host from its name in an edge list; see docs/fabric-files.md.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// All names are considered together: "gpu01-gpu0" shows that the "gpu01" of "gpu01-ib0" is a host.
class NodeNames {
 public:
  explicit NodeNames(const std::vector<std::string>& ids);

  std::optional<NodeKind> kind_of(const std::string& id) const;
  /// Returns "" if the name shows no host.
  std::string host_of(const std::string& id) const;

 private:
  /// Returns the length of the longest host name that `name` starts with, or 0.
  std::size_t host_length(std::string_view name) const;

  // Both sets are in lower case.
  std::set<std::string, std::less<>> hosts_;  // the prefixes of GPU names, before the GPU keyword
  std::set<std::string, std::less<>> gpus_;
  bool hosts_start_with_gpu_ = false;
};

}  // namespace collsim
