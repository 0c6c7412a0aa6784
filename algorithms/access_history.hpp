// Infers the waits of a step from the chunks that earlier steps of its rank read and wrote.
#pragma once

#include <array>
#include <vector>

#include "algorithms/schedule.hpp"

namespace collsim {

/// The accesses to one rank's buffers so far.
class AccessHistory {
 public:
  /// Appends `step` to a lane of `rank`, waiting for each earlier step that it conflicts with.
  StepRef add_step(Schedule& schedule, Rank rank, LaneId lane, Step step);
  /// Returns the last step that wrote the chunk. Its lane is invalid if none has.
  StepRef writer(const Schedule& schedule, Rank rank, Buffer buffer, int chunk) {
    return accesses(schedule, rank, buffer, chunk).writer;
  }

 private:
  /// The last step that wrote a chunk, and the steps that have read the chunk since.
  struct Accesses {
    StepRef writer;
    boost::container::small_vector<StepRef, 1> readers;
  };

  Accesses& accesses(const Schedule& schedule, Rank rank, Buffer buffer, int chunk);

  std::array<std::vector<Accesses>, 3> buffers_;
};

}  // namespace collsim
