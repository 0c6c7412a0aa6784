#pragma once

#include <optional>
#include <string>

#include "algorithms/problem.hpp"

namespace collsim {

/// A group and its root, which is a position in it.
struct Selection {
  Group group;
  Rank root;
};

/// Reads a list of `ranks`, or takes all, and a `root`. Both count as they did before any GPU of
/// the fabric failed; those that have are left out. An InputError if the root is needed and has
/// failed.
Selection select_ranks(const Fabric& fabric, Collective collective,
                       const std::optional<std::string>& ranks, const std::string& root);

/// The members as Group::parse reads them: "3,1,2".
std::string rank_list(const Group& group);

}  // namespace collsim
