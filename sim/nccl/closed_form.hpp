// The time of a set of channels in closed form: a shortcut for the simulation of their schedule,
// whose cost does not grow with the size or the ranks. See "The closed form" in docs/nccl.md.
#pragma once

#include <boost/container/small_vector.hpp>

#include "sim/model/job_costs.hpp"
#include "sim/nccl/channels.hpp"
#include "sim/nccl/layout.hpp"

namespace collsim {

struct ClosedFormTime {
  Seconds time{};
  Seconds back_to_back{};      ///< for each of many calls that overlap, if it is a chain
  Seconds transfer{};          ///< the part that is proportional to the size
  bool network_bound = false;  ///< the network, and not a box's links, limits the transfer
};

/// What the closed form needs of some channels: their kinds of hop, and their longest paths.
class ClosedForm {
 public:
  ClosedForm(const Channels& laid, const Problem& problem, const Shape& shape,
             const Striping& striping);
  /// For an alltoall with too many pairs to route, whose loads are taken from the fabric's cuts.
  ClosedForm(const NcclLayout& layout, const std::vector<NcclBox>& boxes, const Problem& problem,
             int thread_blocks);

  /// `costs` are those of one protocol. A fraction in `slices` is a shorter last slice, which a
  /// ring must not have.
  ClosedFormTime time(const Profile& costs, Bytes size, double slices) const;
  /// The number of messages that the schedule has for each slice.
  double messages() const { return messages_; }
  const JobScale& scale() const { return scale_; }

  /// How long the busiest link of one class on a path is busy for each byte of the collective's
  /// size, in seconds at its nominal bandwidth.
  struct Load {
    int link_class = 0;
    double steady = 0;  ///< with every transfer
    double level = 0;   ///< with those that start at the same depth of the pipeline
    auto operator<=>(const Load&) const = default;
  };
  struct Hop {
    Seconds latency{};
    double share = 0;  ///< of the collective's size, in the slices of one message together
    bool from_switch = false;
    bool network = false;
    boost::container::small_vector<Load, 3> loads{};
  };
  /// How often a path passes each kind of hop.
  using HopCounts = std::vector<std::pair<int, int>>;

 private:
  struct HopTime;
  class Summariser;

  HopTime time_of(const Hop& hop, const Profile& costs, std::span<const ClassCosts* const> classes,
                  double slice) const;
  Seconds ring_time(const HopCounts& ring, std::span<const HopTime> hops, Seconds receive,
                    int slices) const;

  Seconds pipeline_time(std::span<const HopTime> hops, int slices) const;

  const Fabric* fabric_;
  Shape shape_;
  bool ring_ = false;
  int channels_ = 1;
  int thread_blocks_ = 1;
  double messages_ = 0;
  JobScale scale_;
  std::vector<LinkId> classes_;  // a link of each class
  std::vector<Hop> hops_;
  std::vector<HopCounts> paths_;
};

}  // namespace collsim
