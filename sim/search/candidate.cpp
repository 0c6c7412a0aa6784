#include "sim/search/candidate.hpp"

#include "sim/search/pipeline_model.hpp"
#include "sim/symmetry/long_ring.hpp"

namespace collsim {

Candidate::Candidate(const Schedule& schedule, const Fabric& fabric, SimGridDriver driver)
    : schedule_(&schedule), fabric_(&fabric), driver_(driver) {
  // Beyond this, looking for classes costs about as much as it gains. The messages that a rank adds
  // up wait for one another, and so fall into more classes.
  const std::size_t most_connections = is_reducing(schedule.shape.collective) ? 600'000 : 3'000'000;
  const bool shortcuts = FlowNetwork::can_repeat(driver);
  if (shortcuts && schedule.ring_pattern) {
    ring_ = std::make_shared<const LongRing>(schedule, fabric);
    count_ = std::make_shared<const TrafficCount>(ring_->sample(), fabric, ring_->repeats());
    return;
  }
  const bool folded = schedule.folding != nullptr;
  if (folded || (shortcuts && !schedule.shape.matrix && !schedule.shape.in_place &&
                 schedule.connections.size() <= most_connections)) {
    if (std::optional<Lumping> lumps = lump(schedule, fabric, folded))
      lumps_ = std::make_shared<const Lumping>(*std::move(lumps));
  }
  count_ = lumps_ ? std::make_shared<const TrafficCount>(*lumps_, fabric)
                  : std::make_shared<const TrafficCount>(schedule, fabric);
}

bool Candidate::has_even_chunks(const Job& job) const {
  const auto chunks = static_cast<std::uint64_t>(schedule_->chunks_per_block) * job.slices;
  return schedule_->shape.block_size(job.size).count % chunks == 0;
}

// Chunks that differ by a byte break every symmetry. That is heeded where it costs little.
bool Candidate::is_lumped(const Job& job) const {
  constexpr double few_messages = 1 << 18;
  return (lumps_ || ring_) && (schedule_->folding || has_even_chunks(job) ||
                               count_->messages() * job.slices > few_messages);
}

double Candidate::work(const Job& job) const {
  if (!is_lumped(job)) return count_->messages() * job.slices;
  return ring_ ? ring_->work(job.slices) : count_->lumped_messages() * job.slices;
}

Seconds Candidate::least_time(const Job& job, const Profile& costs) const {
  if (ring_) return ring_->least_time(job, costs);
  return pipeline_lower_bound({lumps_ ? &lumps_->schedule : schedule_, job.size, job.slices},
                              *count_, costs);
}

Simulation Candidate::simulate(const Job& job, const Profile& profile) const {
  if (!is_lumped(job)) return simulate_here(job, *fabric_, profile, driver_);
  Simulation result =
      ring_
          ? ring_->simulate(job, profile)
          : simulate_here({&lumps_->schedule, job.size, job.slices, {}, job.protocol, lumps_.get()},
                          *fabric_, profile, driver_);
  result.rounded_chunks = !has_even_chunks(job);
  if (!result.steady_state) return result;
  const Profile& costs = profile.under(job.protocol);
  const Seconds busiest = count_->at(costs, job.size).lower_bound(job.slices);
  result.time =
      std::max(result.time, job_costs(count_->scale(), costs, job.size, job.slices).total(busiest));
  return result;
}

}  // namespace collsim
