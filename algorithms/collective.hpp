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
/// Ignores case, hyphens and underscores.
Collective parse_collective(std::string_view text);

bool is_rooted(Collective collective);
/// Whether outputs combine the inputs of all ranks.
bool is_reducing(Collective collective);
/// busbw / algbw, as nccl-tests defines it.
double bus_factor(Collective collective, int ranks);

/// A position in an ordered group.
using Rank = Id<struct RankTag>;

/// What a schedule must achieve. Buffers are made of equal blocks: one for each rank where a
/// collective gathers or scatters, else one in all.
struct Shape {
  Collective collective = Collective::allreduce;
  int ranks = 1;
  Rank root{0};
  bool in_place = false;  ///< the smaller buffer lies in the larger, at the rank's own block

  /// Blocks in what nccl-tests calls the size.
  int blocks() const;
  int input_blocks(Rank rank) const;
  int output_blocks(Rank rank) const;
  /// The length of a block, rounded up where the ranks do not divide `size`.
  Bytes block_size(Bytes size) const;
  /// The rank at `position`, counted round the group.
  Rank wrap(int position) const { return Rank(((position % ranks) + ranks) % ranks); }
};

}  // namespace collsim
