// The single changes that `whatif` tries, and what each leaves of a problem.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "algorithms/problem.hpp"
#include "topologies/edits.hpp"

namespace collsim {

/// Edits that a symmetry of the problem takes to one another.
struct ChangeGroup {
  std::string kind;  ///< link, nic, switch, gpu or upgrade
  std::vector<std::string> edits;
};

/// An InputError unless `kind` is link, nic, switch or gpu.
void require_can_fail(const std::string& kind);
/// The failure of each link, nic, switch or gpu. An InputError if the fabric has none.
std::vector<ChangeGroup> single_failures(const Problem& problem, const std::string& kind);
/// Each class of links with `factor` times its bandwidth.
std::vector<ChangeGroup> class_upgrades(const Fabric& fabric, double factor);

class ChangedProblem {
 public:
  ChangedProblem(const Problem& original, const std::string& edit);

  /// Ranks, as users number them, that can no longer take part though their GPUs work.
  const std::vector<int>& cut_off() const { return cut_off_; }
  /// On the ranks whose GPUs work. Empty if there are none, or if some are cut off.
  const std::optional<Problem>& problem() const { return problem_; }
  /// The ids of the problem's relays.
  std::vector<std::string> relays() const;
  /// What each of the original's links has become.
  const IdVector<LinkId, LinkId>& links() const { return edited_->links; }

 private:
  std::unique_ptr<EditedFabric> edited_;  // the problem points into it
  std::vector<int> cut_off_;
  std::optional<Problem> problem_;
};

}  // namespace collsim
