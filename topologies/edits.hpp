// Changes to a fabric, written as NAME:key=value,... See docs/fabrics.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

struct EditedFabric {
  Fabric fabric;
  /// Maps each link of the original to its id in `fabric`. The id is invalid if the link failed.
  IdVector<LinkId, LinkId> links;
};

/// Throws an InputError if `edit` is malformed. A well-formed edit may still match nothing.
void check_edit(const std::string& edit);

/// Returns an edited copy of `fabric`. Throws an InputError if `edit` is malformed or matches
/// nothing.
EditedFabric apply_edit(const Fabric& fabric, const std::string& edit);
/// Applies the edits in order.
Fabric apply_edits(Fabric fabric, const std::vector<std::string>& edits);

// Ranks keep the numbers that they had before any GPU failed.

/// Returns the original rank of the GPU at `position` in Fabric::gpus.
int rank_before_failures(const Fabric& fabric, int position);
/// The inverse of rank_before_failures. Returns nullopt if that rank's GPU has failed.
std::optional<int> position_after_failures(const Fabric& fabric, int rank);

}  // namespace collsim
