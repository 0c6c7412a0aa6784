// How large a schedule may be, and refusals that come before the work of building it.
#pragma once

#include <cstdint>
#include <string_view>

namespace collsim {

/// Each takes about 1.5 GiB to build and verify.
inline constexpr std::int64_t most_moves = 2'500'000;
inline constexpr std::int64_t most_chunk_moves = 20'000'000;
inline constexpr std::int64_t most_steps = 40'000'000;

/// For a count that grows with the square of the ranks. An InputError if it is above `limit`,
/// which says how many ranks would fit.
void require_fit(int ranks, std::int64_t count, std::int64_t limit, std::string_view what);

/// Where each rank sends a message of its own to each of the others.
inline void require_room_for_pairs(int ranks) {
  require_fit(ranks, std::int64_t{ranks} * (ranks - 1), most_moves, "messages");
}

/// Where each rank's shard reaches each of the others, many to a message.
inline void require_room_for_shards(int ranks) {
  require_fit(ranks, std::int64_t{ranks} * (ranks - 1), most_chunk_moves, "chunk moves");
}

}  // namespace collsim
