// Where a simulated collective's bytes and time went. See docs/explanations.md.
#pragma once

#include <span>
#include <vector>

#include "sim/model/job.hpp"

namespace collsim {

/// The chain of activities that ends last. Its first four parts add up to the job's time.
struct CriticalPath {
  Seconds latency{};     ///< of links and of software
  Seconds transfer{};    ///< what its messages would take with their paths to themselves
  Seconds contention{};  ///< what they took beyond that
  Seconds reduction{};   ///< reducing and copying on GPUs
  Seconds software{};    ///< the part of `latency` that is the launch and the costs of messages
  int messages = 0;
};

/// Positions in the timeline's activities, from the first to the last.
std::vector<int> critical_chain(const Timeline& timeline, int job);
CriticalPath critical_path(const Timeline& timeline, int job);

/// The traffic of all the jobs together.
struct LinkTraffic {
  IdVector<LinkId, Bytes> bytes;
  Seconds duration{};  ///< until the last job ends

  /// The share of what the link could have carried in that time.
  double utilisation(const Fabric& fabric, LinkId link) const;
  /// The links that carry anything, the most utilised first.
  std::vector<LinkId> busiest(const Fabric& fabric) const;
  std::vector<LinkId> idle_links() const;
  /// Nodes of this kind that nothing enters or leaves.
  std::vector<NodeId> idle_nodes(const Fabric& fabric, NodeKind kind) const;
};

IdVector<LinkId, Bytes> bytes_by_link(const Timeline& timeline, std::span<const Job> jobs,
                                      const Fabric& fabric);

}  // namespace collsim
