// The collectives, and the sizes of their buffers.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/id.hpp"
#include "base/units.hpp"

namespace collsim {

enum class Collective : std::uint8_t {
  allreduce,
  allgather,
  reducescatter,
  broadcast,
  reduce,
  alltoall
};

inline constexpr std::array all_collectives{Collective::allreduce,     Collective::allgather,
                                            Collective::reducescatter, Collective::broadcast,
                                            Collective::reduce,        Collective::alltoall};

std::string to_string(Collective collective);
/// Parses a collective's name, ignoring case, hyphens and underscores.
Collective parse_collective(std::string_view text);

bool is_rooted(Collective collective);
/// True if the outputs combine the inputs of all ranks.
bool is_reducing(Collective collective);
/// Returns busbw / algbw, as nccl-tests defines it.
double bus_factor(Collective collective, int ranks);

/// A position in an ordered group.
using Rank = Id<struct RankTag>;

/// The collective that a schedule must compute. Buffers consist of equal blocks: one for each rank
/// if the collective gathers or scatters, and otherwise a single block.
struct Shape {
  Collective collective = Collective::allreduce;
  int ranks = 1;
  Rank root{0};
  bool in_place = false;  ///< the smaller buffer is the rank's own block of the larger

  /// Returns the number of blocks in the buffer whose length nccl-tests calls the size.
  int blocks() const;
  int input_blocks(Rank rank) const;
  int output_blocks(Rank rank) const;
  /// Returns the size of a block, rounded up if the ranks do not divide `size`.
  Bytes block_size(Bytes size) const;
  /// Returns the rank at `position` modulo the number of ranks. `position` may be negative.
  Rank wrap(int position) const { return Rank(((position % ranks) + ranks) % ranks); }
};

}  // namespace collsim
