// Where a simulated collective's bytes and time went. See docs/commands.md.
#pragma once

#include <span>
#include <vector>

#include "sim/model/job.hpp"

namespace collsim {

/// The chain of activities that ends last. Its first four parts add up to the job's time.
struct CriticalPath {
  Seconds latency{};     ///< the latency of links and of software
  Seconds transfer{};    ///< the time that its messages would take without contention
  Seconds contention{};  ///< the further time that they took
  Seconds reduction{};   ///< reducing and copying on GPUs
  Seconds software{};    ///< the part of `latency` that is launch and per-message costs
  int messages = 0;
};

/// The critical path's activities, as indices into `timeline.activities`, from first to last.
std::vector<int> critical_chain(const Timeline& timeline, int job);
CriticalPath critical_path(const Timeline& timeline, int job);

/// The traffic of all the jobs together.
struct LinkTraffic {
  IdVector<LinkId, Bytes> bytes;
  Seconds duration{};  ///< until the last job ends

  /// The link's bytes as a fraction of what it could have carried in `duration`.
  double utilisation(const Fabric& fabric, LinkId link) const;
  /// The links that carry anything, the most utilised first.
  std::vector<LinkId> busiest(const Fabric& fabric) const;
  std::vector<LinkId> idle_links() const;
  /// The nodes of this kind that no traffic enters or leaves.
  std::vector<NodeId> idle_nodes(const Fabric& fabric, NodeKind kind) const;
};

IdVector<LinkId, Bytes> bytes_by_link(const Timeline& timeline, std::span<const Job> jobs,
                                      const Fabric& fabric);

}  // namespace collsim
