// The amount of work in each step of a job.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "algorithms/binding.hpp"
#include "sim/model/job.hpp"
#include "sim/profile.hpp"
#include "sim/symmetry/lumping.hpp"

namespace collsim {

/// The bytes that a job's steps move, reduce and copy.
class StepWork {
 public:
  StepWork(const Job& job, const Profile& profile)
      : schedule_(*job.schedule),
        lumps_(job.lumps),
        reduce_rate_(profile.reduce_rate),
        copy_rate_(profile.copy_rate),
        receive_rate_(profile.receive_rate),
        block_rate_(profile.channel_rate),
        binding_(bind_sizes(schedule_, schedule_.shape.block_size(job.size).count, job.slices)) {
    binding_.last_slice = job.last_slice;
    for (int slice = 0; slice < job.slices; ++slice) {
      const std::uint64_t length = binding_.slice_start(slice + 1) - binding_.slice_start(slice);
      const bool even = !binding_.uneven && length % binding_.chunks_per_block == 0;
      even_chunks_.push_back(even ? length / binding_.chunks_per_block : 0);
    }
  }

  /// The bytes of the step's payload in this slice. Lumped, it is their mean, rounded up.
  Bytes size(Rank rank, const Step& step, int slice) const {
    if (lumps_ != nullptr) {
      const double chunks = static_cast<double>(binding_.chunks_per_block) * binding_.slices;
      return {static_cast<std::uint64_t>(std::ceil(static_cast<double>(binding_.block_elements) /
                                                   chunks * chunk_count(step.payload())))};
    }
    return {even_chunks_[slice] > 0 ? even_chunks_[slice] * chunk_count(step.payload())
                                    : binding_.elements(rank, step.payload(), slice)};
  }

  struct Computation {
    ActivityKind kind;
    Bytes size;
    Bandwidth rate;
  };

  /// The reduction or copy that the rank does before it sends, if that takes time. A switch reduces
  /// at the speed of its links.
  std::optional<Computation> computation(Rank rank, const Step& step, int slice) const {
    if ((!reduce_rate_ && !copy_rate_) || schedule_.is_switch(rank)) return std::nullopt;
    if (reduce_rate_ && step.inputs() > 1) {
      return Computation{ActivityKind::reduction,
                         {size(rank, step, slice).count * (step.inputs() - 1)},
                         *reduce_rate_};
    }
    if (copy_rate_ && copies(rank, step))
      return Computation{ActivityKind::copy, size(rank, step, slice), *copy_rate_};
    return std::nullopt;
  }

  /// The time for which a step that does not send holds its lane. For a receive, that matters only
  /// in a lane that also sends, as in a ring: other lanes receive while their GPU sends.
  Seconds receive_time(Rank rank, StepRef at, const Step& step, int slice) const {
    if (schedule_.as_written) return thread_block_time(rank, at, step, slice);
    if (!receive_rate_ || at.index == 0 || step.send.valid() || !step.receive.valid()) return {};
    const auto& lanes = schedule_.programs[rank].lanes;
    if (!lanes[at.lane].step(0).send.valid()) return {};
    const int all = lumps_ != nullptr
                        ? std::reduce(lumps_->lanes[rank].begin(), lumps_->lanes[rank].end())
                        : lanes.count();
    return size(rank, step, slice) / *receive_rate_ * all;
  }

 private:
  /// The time in which one thread block copies or adds the step's chunks. The copy that a sum
  /// starts from belongs to the first addition.
  Seconds thread_block_time(Rank rank, StepRef at, const Step& step, int slice) const {
    const bool lands = step.receive.valid() && !step.accumulate;
    if (!block_rate_ || step.send.valid() || lands || step.store.empty() ||
        schedule_.is_switch(rank))
      return {};
    const Lane& lane = schedule_.programs[rank].lanes[at.lane];
    if (!step.accumulate && at.index + 1 < lane.size() && lane.step(at.index + 1).accumulate)
      return {};
    return size(rank, step, slice) / *block_rate_;
  }

  bool copies(Rank rank, const Step& step) const {
    const auto real = [&](Run run) { return schedule_.unaliased(rank, run); };
    return step.inputs() == 1 && !step.operand.empty() && !step.store.empty() &&
           !std::ranges::equal(step.operand, step.store, {}, real, real);
  }

  const Schedule& schedule_;
  const Lumping* lumps_;
  std::optional<Bandwidth> reduce_rate_;
  std::optional<Bandwidth> copy_rate_;
  std::optional<Bandwidth> receive_rate_;
  std::optional<Bandwidth> block_rate_;
  Binding binding_;
  std::vector<std::uint64_t> even_chunks_;  // chunk size by slice; 0 if chunks differ
};

}  // namespace collsim
