// Restricts a problem's fabric to the nodes that its group may use.
#pragma once

#include <optional>

#include "algorithms/bound.hpp"
#include "algorithms/problem.hpp"

namespace collsim {

/// A copy of a problem on a fabric that has only the nodes that the group may use. Flows, cuts and
/// tree packings run on the copy, and `restore` maps their results to the ids of the whole fabric.
class Subproblem {
 public:
  /// `whole` must outlive the subproblem. If no node is barred, nothing is copied.
  explicit Subproblem(const Problem& whole);
  Subproblem(const Subproblem&) = delete;
  Subproblem& operator=(const Subproblem&) = delete;
  ~Subproblem() = default;

  const Problem& problem() const { return restricted_ ? *restricted_ : *whole_; }

  void restore(std::vector<NodeId>& nodes) const;
  void restore(std::vector<LinkId>& links) const;
  /// Also adds an assumption that says how the group uses the GPUs outside it.
  void restore(Bound& bound) const;

 private:
  const Problem* whole_;
  Fabric fabric_;
  std::optional<Problem> restricted_;  // points to fabric_
  IdVector<NodeId, NodeId> whole_nodes_;
  IdVector<LinkId, LinkId> whole_links_;
};

}  // namespace collsim
