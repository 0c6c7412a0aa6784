#pragma once

#include <optional>

#include "algorithms/bound.hpp"
#include "algorithms/problem.hpp"

namespace collsim {

/// A problem posed again on a fabric that has only the nodes that its group may use. Flows, cuts
/// and packings work on that, and their results are then restored to the ids of the whole fabric.
class Subproblem {
 public:
  /// `whole` must outlive it. If no node is barred, nothing is copied.
  explicit Subproblem(const Problem& whole);
  Subproblem(const Subproblem&) = delete;
  Subproblem& operator=(const Subproblem&) = delete;
  ~Subproblem() = default;

  const Problem& problem() const { return part_ ? *part_ : *whole_; }

  void restore(std::vector<NodeId>& nodes) const;
  void restore(std::vector<LinkId>& links) const;
  /// Also adds to its assumptions what the group takes from GPUs outside it.
  void restore(Bound& bound) const;

 private:
  const Problem* whole_;
  Fabric fabric_;
  std::optional<Problem> part_;  // points to fabric_
  IdVector<NodeId, NodeId> whole_nodes_;
  IdVector<LinkId, LinkId> whole_links_;
};

}  // namespace collsim
