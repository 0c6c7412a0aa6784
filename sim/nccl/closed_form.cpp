#include "sim/nccl/closed_form.hpp"

#include <algorithm>
#include <utility>

#include "algorithms/interpreter.hpp"

namespace collsim {

/// The times of one slice on one hop, as in PathCosts.
struct ClosedForm::HopTime {
  Seconds overhead{};
  Seconds latency{};
  Seconds transfer{};        ///< while every connection is busy
  Seconds first_transfer{};  ///< while the pipeline fills
  Seconds handover{};        ///< with its copy

  /// For which the sending lane is held, if the transfer takes `moving`.
  Seconds busy(Seconds moving) const { return std::max(overhead + moving, handover); }
  /// From the start of the send until the slice has arrived.
  Seconds passage(Seconds moving) const { return overhead + moving + latency; }
  /// From the start of the first of some messages to that of the last. A connection holds only so
  /// many that are on their way.
  Seconds span(int messages, Seconds moving) const {
    const int rounds = (messages - 1) / connection_slots;
    return (std::max(busy(moving) * connection_slots, passage(moving)) * rounds) +
           (busy(moving) * ((messages - 1) % connection_slots));
  }
};

ClosedForm::HopTime ClosedForm::time_of(const Hop& hop, const Profile& costs,
                                        std::span<const ClassCosts* const> classes,
                                        double slice) const {
  const auto time_at = [&](std::optional<Bandwidth> rate) {
    return Seconds(rate ? slice * hop.share / (rate->bytes_per_second() * thread_blocks_) : 0);
  };
  const Seconds copy = time_at(costs.channel_rate);
  const Seconds least = time_at(costs.thread_block_rate(scale_.personalised, hop.network));
  HopTime time{.transfer = least, .first_transfer = least};
  const ClassCosts* dearest = classes[hop.loads.front().link_class];
  for (const Load& load : hop.loads) {
    const ClassCosts& own = *classes[load.link_class];
    time.overhead = std::max(time.overhead, own.per_message);
    if (own.per_message + own.latency > dearest->per_message + dearest->latency) dearest = &own;
    time.transfer = std::max(time.transfer, Seconds(slice * load.steady / own.efficiency));
    time.first_transfer =
        std::max(time.first_transfer, Seconds(slice * load.level / own.efficiency));
  }
  time.latency = std::max(hop.latency + dearest->latency, Seconds{});
  if (costs.channel_rate && hop.from_switch) {
    time.overhead = {};
    time.latency = hop.latency;
  } else if (costs.channel_rate && hop.network) {
    time.handover = time.overhead + copy;
    time.latency += std::exchange(time.overhead, Seconds{});
  }
  return time;
}

// A lane takes a batch of slices through all its steps before it starts the next batch. A batch
// lasts as long as the slowest lane is busy, or as its first slice takes to go round the ring.
Seconds ClosedForm::ring_time(const HopCounts& ring, std::span<const HopTime> hops, Seconds receive,
                              int slices) const {
  const int passes = shape_.collective == Collective::allreduce ? 2 : 1;
  const int steps = passes * (shape_.ranks - 1);
  Seconds round{};
  Seconds shortest = Seconds::max();
  Seconds last_arrival{};
  Seconds period{};
  for (const auto& [kind, count] : ring) {
    const HopTime& hop = hops[kind];
    round += hop.passage(hop.transfer) * count;
    shortest = std::min(shortest, hop.passage(hop.transfer));
    period = std::max(period, hop.busy(hop.transfer));
    last_arrival =
        std::max(last_arrival, hop.span(steps * slices, hop.transfer) + hop.passage(hop.transfer));
  }
  const auto batch_time = [&](int batch) {
    const Seconds busy = ((period * steps) + receive) * batch;
    const Seconds travelling =
        ((round - shortest) * passes) + receive + (std::max(period, receive) * (batch - 1));
    return batch == 0 ? Seconds{} : std::max(busy, travelling);
  };
  const Seconds batches = (batch_time(slices_per_batch) * (slices / slices_per_batch)) +
                          batch_time(slices % slices_per_batch);
  return std::max(batches, last_arrival + (receive * slices));
}

// The last slice follows the first at the pace of the slowest hop. That is its pace alone if a
// tree's way up and way down never meet on a link, and its pace with both if they always do.
Seconds ClosedForm::pipeline_time(std::span<const HopTime> hops, int slices) const {
  Seconds first{};
  for (const HopCounts& path : paths_) {
    Seconds sum{};
    for (const auto& [kind, count] : path)
      sum += hops[kind].passage(hops[kind].first_transfer) * count;
    first = std::max(first, sum);
  }
  Seconds least = first;
  Seconds most = first;
  for (const HopTime& hop : hops) {
    least = std::max({least, first + hop.span(slices, hop.first_transfer), hop.transfer * slices});
    most = std::max({most, least, first + hop.span(slices, hop.transfer)});
  }
  constexpr double usual_overlap = 2.0 / 3;  // fitted to simulations of trees of 3 to 200 boxes
  return least + ((most - least) * usual_overlap);
}

ClosedFormTime ClosedForm::time(const Profile& costs, Bytes size, double slices) const {
  constexpr double calls_in_a_row = 20;  // nccl-tests' default
  boost::container::small_vector<const ClassCosts*, 4> classes;
  for (const LinkId link : classes_) classes.push_back(&costs.costs(fabric_->link(link)));
  const double slice = static_cast<double>(size.count) / slices;
  const auto whole = static_cast<int>(slices);
  boost::container::small_vector<HopTime, 16> short_hops;  // of a last slice that is not full
  boost::container::small_vector<HopTime, 16> hops;
  ClosedFormTime result;
  Seconds sending{};
  Seconds longest_hop{};
  for (const Hop& hop : hops_) {
    const HopTime& time =
        hops.emplace_back(time_of(hop, costs, {classes.data(), classes.size()}, slice));
    Seconds span = time.span(whole, time.transfer) + time.transfer;
    if (slices > whole) {
      const HopTime& last = short_hops.emplace_back(
          time_of(hop, costs, {classes.data(), classes.size()}, slice * (slices - whole)));
      span += last.busy(last.transfer);
    }
    sending = std::max(sending, span);
    longest_hop = std::max(longest_hop, time.overhead + time.latency);
    if (time.transfer <= result.transfer) continue;
    result.transfer = time.transfer;
    result.network_bound = hop.network;
  }
  Seconds receive{};
  if (ring_ && costs.receive_rate)
    receive = Seconds(slice / shape_.ranks / costs.receive_rate->bytes_per_second());
  Seconds steps{};
  if (ring_) {
    for (const HopCounts& path : paths_)
      steps = std::max(steps, ring_time(path, {hops.data(), hops.size()}, receive, whole));
  } else {
    steps = pipeline_time({hops.data(), hops.size()}, whole);
    const std::span last(short_hops.data(), short_hops.size());
    if (!last.empty()) steps += pipeline_time(last, whole + 1) - pipeline_time(last, whole);
  }
  const JobCosts job = job_costs(scale_, costs, size, slices);
  result.time = result.back_to_back = job.total(steps);
  if (is_rooted(shape_.collective) && !is_personalised(shape_.collective)) {
    const Seconds alone = std::min(sending + longest_hop, steps);
    result.back_to_back = job.total(alone + ((steps - alone) / calls_in_a_row));
  }
  result.transfer *= slices * (ring_ ? messages_ / channels_ / shape_.ranks : 1);
  result.transfer = (result.transfer + (receive * slices)) * job.stretch;
  return result;
}

}  // namespace collsim
