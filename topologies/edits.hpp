// Changes to a fabric, written as NAME:key=value,... See docs/edits.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

struct EditedFabric {
  Fabric fabric;
  /// What each link of the original has become; none where it failed.
  IdVector<LinkId, LinkId> links;
};

/// An InputError if `edit` is badly written. It may still match nothing.
void check_edit(const std::string& edit);

/// An InputError if `edit` is badly written, or matches nothing.
EditedFabric apply_edit(const Fabric& fabric, const std::string& edit);
/// Each in turn.
Fabric apply_edits(Fabric fabric, const std::vector<std::string>& edits);

// Users go on numbering ranks as they were before any GPU failed.

/// The number that users know a position in Fabric::gpus by.
int rank_before_failures(const Fabric& fabric, int position);
/// The other way; empty if that rank's GPU has failed.
std::optional<int> position_after_failures(const Fabric& fabric, int rank);

}  // namespace collsim
