#pragma once

#include <algorithm>
#include <vector>

#include "algorithms/binding.hpp"
#include "sim/job.hpp"

namespace collsim {

/// The bytes that a job's steps move, reduce and copy.
class StepWork {
 public:
  explicit StepWork(const Job& job)
      : schedule_(*job.schedule),
        binding_(bind_sizes(schedule_, schedule_.shape.block_size(job.size).count, job.slices)) {
    for (int slice = 0; slice < job.slices; ++slice) {
      const std::uint64_t length = binding_.slice_start(slice + 1) - binding_.slice_start(slice);
      const bool even = length % binding_.chunks_per_block == 0;
      even_chunks_.push_back(even ? length / binding_.chunks_per_block : 0);
    }
  }

  Bytes size(const Step& step, int slice) const {
    return {even_chunks_[slice] > 0 ? even_chunks_[slice] * chunk_count(step.payload())
                                    : binding_.elements(step.payload(), slice)};
  }

  Bytes reduced(const Step& step, int slice) const {
    return {size(step, slice).count * (step.inputs() - 1)};
  }

  bool copies(Rank rank, const Step& step) const {
    const auto real = [&](Run run) { return schedule_.unaliased(rank, run); };
    return step.inputs() == 1 && !step.operand.empty() && !step.store.empty() &&
           !std::ranges::equal(step.operand, step.store, {}, real, real);
  }

 private:
  const Schedule& schedule_;
  Binding binding_;
  std::vector<std::uint64_t> even_chunks_;  // their size in each slice, or 0 where they differ
};

}  // namespace collsim
